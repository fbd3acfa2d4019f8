package web_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
)

// reloadUnsaved reloads a page that must ask first.
func (b *tab) reloadUnsaved() {
	b.t.Helper()
	dialogs := chromedp.Events(b.ctx, page.JavascriptDialogOpening)
	eval[int](b, "window.before = true; setTimeout(() => location.reload())")
	for dialog, err := range dialogs {
		if harness.Check(b.t, err); dialog.Type != "beforeunload" {
			b.t.Fatalf("the page opened %+v", dialog)
		}
		break
	}
	_, err := chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
	harness.Check(b.t, err)
	b.until("!window.before")
}

func (b *tab) edit(file, text string) {
	b.t.Helper()
	b.click(".files button", file)
	b.see(".files [aria-current]", file)
	b.write(".editor textarea", text)
}

func TestAPolicyOfSeveralFilesIsEditedAndTested(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"autopilot.js":      "import { greet } from './lib/greet.js'\non('webhook.hi', () => send(greet()))\n",
		"lib/greet.js":      "export const greet = () => 'hello'\n",
		"autopilot.test.js": "test('greets', async (t) => { await t.event('webhook.hi'); assert.equal(t.sends[0], 'hello') })\n",
	})
	f.Start()
	b, other := open(t, f.URL, "#/monitor/policy"), open(t, f.URL, "#/monitor/policy?file=lib/greet.js")
	other.see(".source", "'hello'")
	b.edit("lib/greet.js", "import { name } from './name'\nexport const greet = () => 'hi ' + name {")
	b.click(".file-bar > button", "")
	b.write("dialog input", "lib/name.js")
	b.click("dialog .primary", "")
	b.edit("lib/name.js", "export const name = 'Ann'")
	b.click("#check", "")
	b.see(".report .failed", "greet.js:2")
	b.see(".files [aria-current]", "lib/greet.js")
	b.write(".editor textarea", "import { name } from './name'\nexport const greet = () => 'hi ' + name")
	b.reloadUnsaved()
	b.count(".files .dot", "", 2)
	b.click("#test", "")
	b.see(".tests pre", "hi Ann")
	b.edit("autopilot.test.js", strings.Replace(f.Read("autopilot.test.js"), "hello", "hi Ann", 1))
	b.click("#test", "")
	b.see(".report", "1 of 1 tests pass")

	posted := b.countPosts()
	b.doubleClick("#save", "")
	b.see(".report", "Saved")
	b.gone(".files .dot, .clash .alert")
	posted("policy/save")
	other.see(".source", "'hi '")
	other.see(".files", "lib/name.js")
	if output := f.Output("policy", "test"); !strings.Contains(output, "greets") || f.Read("lib/name.js") != "export const name = 'Ann'" {
		t.Errorf("policy test printed %q", output)
	}

	other.edit("lib/name.js", "export const name = 'Bo'")
	b.edit("lib/name.js", "export const name = 'Cy'")
	b.click("#save", "")
	other.see(".clash", "lib/name.js has changed")
	other.doubleClick("#keep-mine", "")
	other.click("#save", "")
	b.see(".source", "'Bo'")
	b.write(".editor textarea", "nonsense")
	b.doubleClick("#discard", "")
	b.doubleClick("dialog .primary", "")
	b.see(".source", "'Bo'")

	b.click(".policy header > button", "")
	b.write("dialog input", "twice.ts")
	b.click("dialog .primary", "")
	b.edit("twice.ts", "tool('of', { description: 'Double', input: { type: 'object', properties: { n: { type: 'number' } } } }, ({ n }: { n: number }) => 2 * n)")
	b.edit("twice.test.ts", "test('doubles', async (t) => assert.equal(await t.call('twice.of', { n: 2 }), '4'))")
	b.click("#test", "")
	b.see(".report", "1 of 1 tests pass")
	b.click("#save", "")
	b.see(".report", "Saved")
	other.see("#program", "Plugin twice.ts")
	if got := post(t, f, "tools/call", object{"name": "twice.of", "args": `{"n":21}`}).Body; !strings.Contains(got, "42") {
		t.Errorf("the new plugin gave %s", got)
	}
}

// draftOf is a file's draft with a new text, as a page sends it.
func draftOf(t *testing.T, f *harness.Folder, script, file, text string) object {
	t.Helper()
	var draft object
	harness.Check(t, json.Unmarshal([]byte(get(t, f, "/api/policy?"+url.Values{"script": {script}, "file": {file}}.Encode()).Body), &draft))
	draft["script"], draft["text"] = script, text
	return draft
}

func TestTheEditorKeepsToItsFilesAndSavesAllOrNothing(t *testing.T) {
	t.Parallel()
	const plugin = "import { word } from './echo/word.js'\ntool('say', { description: 'Say' }, () => word)\n"
	f := harness.NewAutopilot(t, harness.Files{
		"autopilot.js": "import './a.js'\n", "a.js": "// a\n", "notes.json": `"private"`, ".env": "A=private",
		"plugins/echo.js": plugin, "plugins/echo/word.js": "export const word = 'old'",
	})
	f.Output("plugin", "grant", "echo", "--pin")
	f.Start()
	for _, place := range [][2]string{
		{"", ".env"}, {"", "notes.json"}, {"", "mcp-agent.toml"}, {"", "../outside.js"}, {"", "plugins/new.js"}, {"", "node_modules/x/index.js"},
		{"echo.js", "../notes.json"}, {"echo.js", "echo/../../a.js"}, {"echo.js", "other.js"}, {"../a.js", ""}, {"echo.ts", ""}, {"time.js", ""}, {"x.wasm", ""},
	} {
		read := get(t, f, "/api/policy?"+url.Values{"script": {place[0]}, "file": {place[1]}}.Encode())
		saved := post(t, f, "policy/save", object{"script": place[0], "file": place[1], "text": "1", "version": "v"})
		if read.Status != http.StatusBadRequest || saved.Status != http.StatusBadRequest || strings.Contains(read.Body, "private") {
			t.Errorf("%q: reading gave %v, and saving %v", place, read, saved)
		}
	}

	save := func(first object, want string, others ...object) {
		t.Helper()
		first["others"] = others
		if response := post(t, f, "policy/save", first); !strings.Contains(response.Body, want) || (want == "") != (response.Status == http.StatusOK) {
			t.Errorf("saving gave %v, want %q", response, want)
		}
	}
	save(draftOf(t, f, "", "a.js", "// edited"), "autopilot.js:1", draftOf(t, f, "", "", "{{"))
	save(draftOf(t, f, "", "a.js", "// edited"), "does not import b.js", draftOf(t, f, "", "b.js", "// b"))
	save(draftOf(t, f, "", "a.js", " "), "would be empty")
	if got := f.Read("a.js"); got != "// a\n" {
		t.Errorf("a refused save wrote %q", got)
	}
	twice := draftOf(t, f, "", "a.js", "// edited")
	save(twice, "")
	save(twice, "")

	save(draftOf(t, f, "echo.js", "echo/word.js", "export { word } from './more/new'"), "", draftOf(t, f, "echo.js", "echo/more/new.js", "export const word = 'new'"))
	if got := post(t, f, "tools/call", object{"name": "echo.say", "args": `{}`}).Body; !strings.Contains(got, "new") {
		t.Errorf("the pinned plugin gave %s", got)
	}
	f.Write("plugins/echo/more/new.js", "export const word = 'swapped'")
	save(draftOf(t, f, "echo.js", "", plugin+"// edited"), "change the pin")
}
