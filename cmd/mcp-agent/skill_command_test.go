package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

const deploySkill = "---\ndescription: Ships it.\ndisable-model-invocation: true\n---\nShip to $ARGUMENTS, and ring the bell."

// turnIn has the model make these replies to a line, and waits for the last.
func turnIn(f *harness.Folder, agent *harness.Process, line string, replies ...harness.Reply) harness.Request {
	done := fmt.Sprintf("answer %d.", len(f.Model.Requests()))
	f.Model.Script(append(replies, harness.Say(done))...)
	agent.Type(line)
	agent.Expect(done)
	return lastRequest(f)
}

func TestASkillStartsWithItsNameAndSurvivesCompaction(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		".agents/skills/ops/deploy/SKILL.md": deploySkill,
		"skills/tea/SKILL.md":                "---\ndescription: Brews.\nuser-invocable: false\n---\nWarm the pot.",
		"skills/long/SKILL.md":               "---\ndescription: Goes on.\n---\n" + strings.Repeat("And on. ", 3500),
	})
	agent := f.Start()
	read := func(name string) harness.Reply { return harness.Use("skill__read_skill", fields{"name": name}) }
	request := turnIn(f, agent, "/tea", read("deploy"), read("tea"), read("long"))
	mustEqual(t, "the message", request.Messages[1].Content, "/tea")
	mustHold(t, request.Body, "only the owner can start this skill")
	mustEqual(t, "whether the model was offered it", strings.Contains(request.System(), "deploy"), false)
	mustHold(t, turnIn(f, agent, "/Deploy staging").Last().Content, "Ship to staging, and ring the bell.")

	for range 2 {
		turnIn(f, agent, "Something else.")
		f.Model.Script(harness.Say("They talked."))
		agent.Type("/compact")
		agent.Expect("Summarised")
		agent.Stop()
		agent = f.Start()
		summary := turnIn(f, agent, "Go on.").Messages[1].Content
		mustHold(t, summary, "They talked.", "skill long]\nTo see them again, call read_more")
		for _, text := range []string{"ring the bell", "Warm the pot"} {
			mustEqual(t, "the copies of "+text, strings.Count(summary, text), 1)
		}
	}
}

func TestSlashWordsInAChannel(t *testing.T) {
	t.Parallel()
	feishu := platforms.NewFeishu(t)
	r := startChannel(t, feishu, serversAt("skill")+platforms.Terminal(feishu, "user_open_id", chatOwner))
	r.Write("skills/deploy/SKILL.md", deploySkill)
	r.ask("/retry", "nothing to ask again")
	r.ask("/hlep", "Did you mean /help?")
	r.ask("/deplo now", "Did you mean /deploy?")
	r.ask("/skills", "deploy: Ships it.")
	mustEqual(t, "the requests to the model", len(r.Model.Requests()), 0)
	r.ask("/deploy prod", "Ship to prod")
	r.ask("/tmp is full", "heard: /tmp is full")
	r.Model.Script(harness.Say("second thoughts"))
	r.ask("/retry", "second thoughts")
	mustEqual(t, "the question", lastRequest(r.Folder).Last().Content, "/tmp is full")
	mustEqual(t, "whether the first answer was sent", strings.Contains(lastRequest(r.Folder).Body, "heard: /tmp"), false)
}

func TestASkillsJavaScriptRunsWhereverTheSkillIsKept(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{
		"sum/SKILL.md":       "---\ndescription: Adds.\n---\nRun node {baseDir}/scripts/sum.js A B",
		"sum/scripts/sum.js": "#!/usr/bin/env node\nif (require.main === module) console.log('sum', require('./add')(...process.argv.slice(2)))",
		"sum/scripts/add.js": "module.exports = (a, b) => Number(a) + Number(b)",
		"sum/.env":           "SECRET-skill",
	})
	dir := filepath.Join(f.Home, ".agents", "skills", "sum")
	harness.Check(t, os.MkdirAll(filepath.Dir(dir), 0o700))
	harness.Check(t, os.Rename(f.Path("sum"), dir))
	mustHold(t, f.Output("call", "skill.read_skill", `{"name":"sum"}`), "node "+dir, "runMain()")

	run := scriptOf("process.argv = ['node', %q, '2', '40']; require('module').runMain()", filepath.Join(dir, "scripts", "sum.js"))
	play(t, f, run, scriptOf("require('fs').readFileSync(%q, 'utf8')", filepath.Join(dir, ".env")), scriptOf("require('fs').writeFileSync(%q, '')", filepath.Join(dir, "SKILL.md")))
	f.Output("ask", "--approval", "full-access", "Add.")
	mustHold(t, lastRequest(f).Body, "sum 42")
	mustHoldNoSecret(t, "the model", lastRequest(f).Body)
	mustHold(t, lastRequest(f).Last().Content, "EACCES")

	f.Write("mcp-agent.toml", "approval.deny = ['skill.*']")
	play(t, f, run)
	f.Run("ask", "Add.")
	mustEqual(t, "whether it ran", strings.Contains(lastRequest(f).Body, "sum 42"), false)
}
