package skill

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/tooltest"
)

type args = tooltest.Args

func serve(t *testing.T, dir string, flags ...string) *tooltest.Gate {
	t.Setenv("HOME", filepath.Join(dir, "home"))
	t.Setenv("USERPROFILE", filepath.Join(dir, "home"))
	t.Chdir(dir)
	return tooltest.New(t, tools.Default).Serve(New(flags, filepath.Join(dir, "agent"), guard.Protected{Hidden: []string{"skills/a/key.toml"}}))
}

func described(description string) string { return "---\ndescription: " + description + "\n---\nBody" }

func TestFilesAsPeopleWriteThem(t *testing.T) {
	for _, file := range []string{
		"---\ndescription: Use when: asked\n---\nBody",
		"\ufeff---\r\ndescription: >\r\n  Use when:\r\n  asked\r\n---\r\n\r\nBody\r\n",
		"\n--- \ndescription: |-\n\tUse when:\n\tasked\nlicense: MIT\n---\nBody",
		"---\nname: 'a'\ndescription: \"Use when:\\tasked\" # why\nargument-hint: [x] [y]\nmetadata:\n  name: other\n---\nBody",
		"---\n# a note: this\nDescription:Use when:\n  asked\nallowed-tools: *\n---\nBody",
		"---\ndescription:\u00a0\"Use\u00a0when: asked\"\n---\u00a0\nBody",
		"\xff\xfe" + strings.Join(strings.Split(described("Use when: asked"), ""), "\x00") + "\x00",
	} {
		g := serve(t, tooltest.Folder(t, harness.Files{"skills/a/SKILL.md": file}), "skills")
		g.Gives("list_skills", nil, "- a: Use when: asked")
		g.Gives("read_skill", args{"name": "a"}, "Body")
	}
}

func TestBadSkillsAreNamedOnce(t *testing.T) {
	log := tooltest.Warnings(t)
	bad := harness.Files{
		"open": "---\ndescription: x\nBody", "empty": "", "binary": "\x00", "quote": described(`"never`), "huge": strings.Repeat("a", 5<<20),
	}
	files := harness.Files{"skills/bare/SKILL.md": "# Make tea\nBoil."}
	for name, content := range bad {
		files["skills/"+name+"/SKILL.md"] = content
	}
	serve(t, tooltest.Folder(t, files), "skills", "absent").Gives("list_skills", nil, "- bare: Make tea")
	bad["bare"], bad["absent"] = "", ""
	for name := range bad {
		if count := strings.Count(log.String(), name+string(filepath.Separator)+"SKILL.md") + strings.Count(log.String(), "folder="+name); count != 1 {
			t.Errorf("%s is named %d times in:\n%s", name, count, log)
		}
	}
}

func TestFoldersCategoriesAndPatterns(t *testing.T) {
	dir := tooltest.Folder(t, harness.Files{
		"skills/a/SKILL.md": described("here"), "agent/skills/a/SKILL.md": described("shadowed"),
		"agent/skills/dev/review/SKILL.md":    "---\nname: code-review\ndescription: 审查代码 here\n---\nLook.",
		"home/.mcp-agent/skills/c/SKILL.md":   described("home"),
		"home/.mcp-agent/skills/.x/SKILL.md":  described("hidden"),
		"home/.mcp-agent/skills/notes/a/b.md": "",
	})
	g := serve(t, dir)
	if prompt := g.Prompt(); !strings.Contains(prompt, ":\n- a: here\n- dev/code-review: 审查代码 here\n- c: home\n- write-plugin: ") {
		t.Errorf("prompt: %s", prompt)
	}
	g.Gives("list_skills", args{"query": "HERE 审查"}, "- dev/code-review: 审查代码 here\n- a: here")
	for _, name := range []string{"dev/code-review", "code-review", "review"} {
		g.Gives("read_skill", args{"name": name}, "Look.")
	}
	g.Gives("read_skill", args{"name": "default/a"}, "Body")
	tooltest.Save(t, dir, harness.Files{"skills/a/SKILL.md": described("edited"), "skills/new/SKILL.md": described("edited in")})
	g.Gives("list_skills", args{"query": "edited"}, "- a: edited\n- new: edited in")

	g = serve(t, dir, "--patterns=dev:code-*,default:c", "--catalog")
	g.Gives("list_skills", nil, "- dev/code-review: 审查代码 here\n- c: home")
	g.Fails("read_skill", args{"name": "a"}, "no skill")
	if strings.Contains(g.Prompt(), "home") {
		t.Errorf("--catalog: %s", g.Prompt())
	}
}

func TestFilesStayWithinTheSkill(t *testing.T) {
	dir := tooltest.Folder(t, harness.Files{
		"skills/a/SKILL.md": described("x"), "skills/a/ref/more.md": "More", "skills/a/key.toml": "key", "secret": described("secret"),
		"dotfiles/b.md": described("linked"), "skills/b/.keep": "", "skills/c/.keep": "",
	})
	tooltest.Link(t, "../../secret", filepath.Join(dir, "skills/a/out"))
	tooltest.Link(t, "../../dotfiles/b.md", filepath.Join(dir, "skills/b/SKILL.md"))
	tooltest.Link(t, "../../secret", filepath.Join(dir, "skills/c/SKILL.md"))
	g := serve(t, dir, "skills")
	g.Gives("list_skills", nil, "- a: x\n- b: linked")
	g.Shows("read_skill", args{"name": "a"}, "ref/more.md")
	g.Gives("read_skill", args{"name": "a", "file": "ref/more.md"}, "More")
	for _, file := range []string{"../../secret", "out", filepath.Join(dir, "secret"), "key.toml"} {
		g.Fails("read_skill", args{"name": "a", "file": file}, "access")
	}
}

func TestManySkillsDoNotFloodThePrompt(t *testing.T) {
	files := harness.Files{}
	for i := range 100 {
		files[fmt.Sprintf("skills/s%02d/SKILL.md", i)] = described(strings.Repeat("word ", 100))
	}
	g := serve(t, tooltest.Folder(t, files), "skills")
	if prompt := g.Prompt(); len(prompt) > promptBytes+200 || !strings.HasSuffix(prompt, "a query.]") {
		t.Errorf("a prompt of %d bytes", len(prompt))
	}
	g.Shows("list_skills", args{"query": "s99"}, "- s99: ")
}
