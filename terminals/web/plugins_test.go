package web_test

import (
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestAPluginIsInstalledGrantedReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	version := func(text string) string {
		return "tool('ask', { description: 'Asks.' }, async () => { await tools.time.now(); return '" + text + "' })"
	}
	f := newWeb(t, "", harness.Files{"shop/clock.js": version("trusted")})
	f.Start()
	b := open(t, f.URL, "#/tools")
	wantAnswer := func(want string) {
		t.Helper()
		harness.Eventually(t, want, func() bool { return strings.Contains(post(t, f, "tools/call", object{"name": "clock.ask"}).Body, want) })
	}

	b.click("#install", "")
	b.write("[name=address]", f.Path("shop/clock.js"))
	b.submit("plugins/install")
	b.see("[data-name=clock].ready", "Pinned")
	wantAnswer("grant")
	b.once("[data-name=clock] [data-action=shield]", "", "plugins/open")
	b.write("[name=tools]", "time.now\n")
	b.click("dialog [type=checkbox][name=send]", "")
	b.submit("plugins/edit")
	wantAnswer("trusted")

	b.drop("clock.js", []byte(version("dropped")))
	b.see("dialog", "pinned to the file that you trusted")
	wantTexts(t, f.Read("plugins/clock.js"), map[string]bool{"trusted": true})
	b.submit("plugins")
	wantAnswer("dropped")
	b.click("[data-name=clock].ready [data-action=retry]", "")
	b.submit("plugins/update")
	wantAnswer("trusted")

	b.click("[data-name=clock] [data-action=shield]", "")
	b.click("dialog [type=checkbox][name=send]", "")
	b.submit("plugins/edit")
	wantTexts(t, f.Read("mcp-agent.toml"), map[string]bool{"send": false, `["time.now"]`: true, "sha256": true})
	b.once("[data-name=clock] .switch", "", "plugins/enable")
	wantAnswer("there is no tool")
	b.click("[data-name=clock].off [data-action=trash]", "")
	b.submit("plugins/remove")
	b.gone("[data-name=clock]")
	if files, _ := os.ReadDir(f.Path("plugins")); len(files) > 0 || strings.Contains(f.Read("mcp-agent.toml"), "clock") {
		t.Errorf("it has left %v, and the config:\n%s", files, f.Read("mcp-agent.toml"))
	}

	b.drop("needy.js", []byte("tool('city', { description: process.env.city.trim() }, () => process.env.city)"))
	b.once(".alert button", "Give it a config", "plugins/open")
	b.write("[name=config]", `city = "Oslo"`)
	b.click("dialog .primary", "")
	b.see("[data-name=needy].ready", "city")
}
