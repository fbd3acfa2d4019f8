package skill

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

func TestEachSkillIsFoundOnceAtAnyDepth(t *testing.T) {
	dir := tooltest.Folder(t, harness.Files{
		"skills/ops/local/deploy/SKILL.md": described("mine"), "skills/set/SKILL.md": described("mine"), "skills/set/inner/skill.md": described("mine"),
		".agents/skills/near/SKILL.md": described("mine"), "home/.agents/skills/far/SKILL.md": described("mine"),
		"elsewhere/linked/SKILL.md": described("mine"), "unrelated/SKILL.md": described("mine"),
		"skills/.curated/chosen/SKILL.md": described("mine"), "skills/.disabled/old/SKILL.md": described("mine"),
	})
	for link, target := range map[string]string{
		"skills/again": ".", "skills/up": "..", "skills/alias": "ops/local/deploy", "skills/linked": "../elsewhere/linked",
		"elsewhere/linked/self": ".", "skills/loop": "loop", ".agents/skills/all": "../../skills",
	} {
		tooltest.Link(t, target, filepath.Join(dir, link))
	}
	g := serve(t, dir)
	g.Gives("list_skills", args{"query": "mine"}, "- curated/chosen: mine\n- linked: mine\n- ops/local/deploy: mine\n- set: mine\n- set/inner: mine\n- near: mine\n- far: mine")
	g.Gives("read_skill", args{"name": "ops/local/deploy"}, "Body")
	serve(t, dir, "--patterns=ops:*").Gives("list_skills", nil, "- ops/local/deploy: mine")
	serve(t, dir, "unrelated").Gives("list_skills", nil, "- unrelated: mine")
}

func BenchmarkDiscovery(b *testing.B) {
	for _, count := range []int{20, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			f := harness.NewFolder(b, nil)
			for i := range count {
				for _, name := range []string{"SKILL.md", "scripts/a.js", "references/a.md"} {
					f.Write(fmt.Sprintf("group%d/skill%d/%s", i%5, i, name), described(strings.Repeat("word ", 30)))
				}
			}
			server, err := New([]string{f.Dir}, f.Dir, guard.Protected{})
			harness.Check(b, err)
			for b.Loop() {
				server.Prompt(b.Context())
			}
		})
	}
}
