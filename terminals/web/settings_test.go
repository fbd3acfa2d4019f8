package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mcp-agent/testdata/harness"
	"mcp-agent/testdata/platforms"
)

// hostedModel takes away the variable that sets the folder's model, and returns an address of it that wants a key.
func hostedModel(t *testing.T, f *harness.Folder, key string) string {
	f.Env = slices.DeleteFunc(f.Env, func(entry string) bool { return strings.HasPrefix(entry, "MCP_AGENT_BASE_URL=") })
	model, err := url.Parse(strings.TrimSuffix(f.Model.URL, "/v1"))
	harness.Check(t, err)
	f.Model.Answer(func(r harness.Request) harness.Reply {
		if slices.Equal(r.Tools, []string{"ping"}) {
			return harness.Use("ping", `{}`)
		}
		return harness.Say("Hello from " + r.Get("model").String())
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if given := r.Header.Get("Authorization"); given != "Bearer "+key {
			http.Error(w, fmt.Sprintf(`{"error":{"message":"Incorrect key: %s"}}`, given), http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}

func TestANewUserNeedsOnlyThePrintedLink(t *testing.T) {
	t.Parallel()
	const key = "sk-the-right-key"
	f := harness.NewFolder(t, nil)
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	address := hostedModel(t, f, key)
	agent := f.Start()
	agent.Expect("?token=")
	b := newTab(t)
	b.do(chromedp.Navigate(regexp.MustCompile(`http://\S+`).FindString(agent.Stderr.String())))

	b.see(".intro", "Connect a model")
	b.choose("[name=provider]", "Another server")
	b.write("[name=address]", address)
	b.write("[name=key]", "sk-the-wrong-key")
	b.once("#list", "", "models/list")
	b.see(".model-form .alert", "Incorrect key: Bearer [hidden]")
	b.write("[name=key]", key+" ")
	b.click("#list", "")
	b.click(".choices button", "qwen3.5")
	b.once("#try", "", "models/connect")
	b.see(".model-editor .done", "can call tools")

	b.click(".model-editor a", "Add tools")
	b.click("#add", "")
	b.write("[name=endpoint]", "memry")
	b.write("[name=name]", "notes")
	b.submit("servers/add")
	b.click("[data-name=notes].failed .remedies button", "Edit")
	b.write("[name=endpoint]", "memory")
	b.submit("servers/edit")
	b.see("[data-name=notes].ready", "")

	b.click(".sidebar nav a", "Monitor")
	b.click(".tabs a", "Policy")
	b.until(`document.querySelector('#save:enabled')`)
	b.write(".editor textarea", "on('webhook.hello', async () => `The rule ran: ${await agent.run('Say hello.')}`)")
	b.click("#save", "")
	b.see(".report", "Saved")
	b.click(".tabs a", "Events")
	b.click("#emit", "")
	b.click("dialog .primary", "")
	b.see(".trace", "The rule ran: Hello from qwen3.5")

	home := func(name string) string {
		text, err := os.ReadFile(filepath.Join(f.Home, ".mcp-agent", name))
		harness.Check(t, err)
		return string(text)
	}
	wantTexts(t, home(".env"), map[string]bool{"MODEL_API_KEY=" + key + "\n": true, "wrong": false})
	wantTexts(t, home("mcp-agent.toml"), map[string]bool{key: false, "${MODEL_API_KEY}": true, `"console"`: true, `"autopilot"`: true})
	wantTexts(t, agent.Stop().Stderr+home("state/agent.log"), map[string]bool{"restart": false, "sk-the": false})
}

// choose picks an option of a select.
func (b *tab) choose(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	eval[bool](b, `{ const e = `+visible(selector, "")+`[0]
		e.selectedIndex = [...e.options].findIndex((option) => option.text.includes(`+harness.JSON(text)+`))
		e.dispatchEvent(new Event('change')) }`)
}

func TestAFirstRunInAPipeEndsWithItsInput(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	harness.Check(t, os.Remove(f.Path("mcp-agent.toml")))
	f.Model.Script(harness.Say("Hello."))
	for input, want := range map[string]string{"Hi\n": "Hello.", "": ""} {
		command := f.Command()
		command.Stdin = strings.NewReader(input)
		if output, err := command.Output(); err != nil || strings.TrimSpace(string(output)) != want {
			t.Errorf("%q gave %q, %v", input, output, err)
		}
	}
}

func TestAKeyStaysWithItsServerAndOffThePage(t *testing.T) {
	t.Parallel()
	const oldKey, newKey = "sk-the-old-key", "sk-the-new-key"
	f := newWeb(t, "", harness.Files{".env": "MODEL_API_KEY=" + oldKey})
	first, second := hostedModel(t, f, oldKey), hostedModel(t, f, newKey)
	f.Write("mcp-agent.toml", "[llm]\nbase_url = '"+first+"'\napi_key = '${MODEL_API_KEY}'\nheaders = { X-Team = 'the-old-team' }\n[models.small]\nmodel = 'tiny'\n"+f.Read("mcp-agent.toml"))
	f.Start()
	connect := func(address, key string) string {
		return post(t, f, "models/connect", object{"provider": 5, "address": address, "key": key, "model": "big"}).Body
	}
	wantTexts(t, connect(first, ""), map[string]bool{"can call tools": true})
	wantTexts(t, connect(second, ""), map[string]bool{"Incorrect key": true, "Bearer": false})
	wantTexts(t, connect(second, newKey), map[string]bool{"can call tools": true})
	for alias, want := range map[string]string{"": "Hello from big", "small": "Hello from tiny"} {
		wantTexts(t, f.Output("ask", "--model", alias, "Hi"), map[string]bool{want: true})
		requests := f.Model.Requests()
		if header := requests[len(requests)-1].Header; (header.Get("X-Team") != "") != (alias != "") {
			t.Errorf("the model %q was sent %v", alias, header)
		}
	}

	b := open(t, f.URL, "#/settings")
	b.click("#add-model", "")
	b.write("[name=alias]", "fast")
	b.choose("[name=provider]", "Another server")
	b.write("[name=address]", second)
	b.write("[name=model]", "quick")
	b.once("#try", "", "models/connect")
	b.see("[data-name=fast]", "With a key")
	b.click("[data-name=small] [data-action=trash]", "")
	b.submit("models/remove")
	b.gone("[data-name=small]")
	page := dial(t, f)
	page.send("watch", object{"view": "settings"})
	page.await("settings", "quick")
	wantTexts(t, strings.Join(page.heard, ""), map[string]bool{"sk-the": false, "***": false})
}

func TestAChannelIsAddedPairedAndShowsItsMessagesInTheOutbox(t *testing.T) {
	t.Parallel()
	telegram := platforms.NewTelegram(t)
	token := telegram.Keys()["bot_token"]
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": "on('webhook.tell', (event) => send(event.data.text, { to: 'telegram' }))"})
	echoing(f)
	agent := f.Start()
	b, monitor := open(t, f.URL, "#/settings"), open(t, f.URL, "#/monitor/outbox")

	b.click("#add-channel", "")
	b.choose("[name=type]", "Telegram")
	b.click("dialog summary", "More keys")
	b.write("[name=base_url]", telegram.URL)
	b.write("[name=bot_token]", "not a token")
	b.click("dialog .primary", "")
	b.see("dialog .alert", "@BotFather")
	b.write("[name=bot_token]", token)
	b.submit("channels/save")
	wantTexts(t, f.Read(".env"), map[string]bool{"TELEGRAM_BOT_TOKEN=" + token: true, "not a token": false})
	wantTexts(t, f.Read("mcp-agent.toml"), map[string]bool{token: false, "${TELEGRAM_BOT_TOKEN}": true})

	telegram.Say(platforms.Incoming{Text: "Who is there?"})
	offer := strings.Fields(telegram.Await(platforms.Owner, "mcp-agent pair").Text)
	b.click("[data-name=telegram] button", "Pair")
	b.write("[name=code]", offer[len(offer)-1])
	b.submit("channels/pair")
	b.see("[data-name=telegram].ready", "Owner: ")

	b.click("[data-name=telegram] [data-action=pencil]", "")
	b.click("dialog summary", "More keys")
	b.write("[name=user_id]", telegram.ID(platforms.Owner))
	b.submit("channels/save")
	telegram.Say(platforms.Incoming{Text: "hello"})
	telegram.Await(platforms.Owner, "re: hello")

	telegram.Fail("/sendMessage", platforms.Fault{Status: http.StatusRequestEntityTooLarge, Body: `{"ok":false,"error_code":413,"description":"Request Entity Too Large"}`})
	f.Post("tell", `{"text":"the refused one"}`)
	monitor.see("tr:has(.badge.failed)", "the refused one")
	telegram.Shut(platforms.Owner)
	f.Post("tell", `{"text":"the held one"}`)
	monitor.until(visible("tr:has(.badge.waiting)", "the held one") + "[0].textContent.includes('until the user writes')")

	b.do(chromedp.Reload())
	b.click("[data-name=telegram] [data-action=trash]", "")
	b.submit("channels/remove")
	b.gone("[data-name=telegram]")
	wantTexts(t, f.Read("mcp-agent.toml")+f.Output("status")+agent.Stderr.String(), map[string]bool{"TELEGRAM_BOT_TOKEN": false, "restart": false, token: false})
}

func TestWeChatIsLoggedInToFromThePage(t *testing.T) {
	t.Parallel()
	weixin := platforms.NewWeixin(t)
	keys := weixin.Keys()
	weixin.Set(func() {
		weixin.PIN, weixin.Statuses = "4711", []object{
			{"status": "need_verifycode"},
			{"status": "confirmed", "bot_token": keys["bot_token"], "ilink_bot_id": keys["ilink_bot_id"], "ilink_user_id": platforms.Owner, "baseurl": weixin.URL},
		}
	})
	f := newWeb(t, "", nil)
	echoing(f)
	f.Start()
	if response := post(t, f, "channels/save", object{"type": "weixin", "values": object{"base_url": weixin.URL}}); response.Status != http.StatusOK {
		t.Fatal(response)
	}
	b := open(t, f.URL, "#/settings")
	b.once("[data-name=weixin].login button", "Log in", "channels/login")
	b.see("dialog", "Type the digits")
	b.write("[name=text]", "4711")
	b.submit("logins/answer")
	weixin.Say(platforms.Incoming{Text: "hello"})
	weixin.Await(platforms.Owner, "re: hello")
	wantTexts(t, f.Read("mcp-agent.toml"), map[string]bool{keys["bot_token"]: false, "${WEIXIN_BOT_TOKEN}": true})
}
