package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

const (
	routeSecret = "whsec_c2VjcmV0LW9mLXRoZS1yb3V0ZQ=="
	otherSecret = "whsec_dGhlLW9uZS1iZWZvcmU="
	bearer      = "Bearer " + harness.EventToken
)

func webhookRoute(name, verify string, more ...string) string {
	return fmt.Sprintf("[webhooks.%s]\nverify = %q\nsecret = [%q, %q]\n%s\n", name, verify, otherSecret, routeSecret, strings.Join(more, "\n"))
}

func macOf(text string) []byte {
	mac := hmac.New(sha256.New, []byte(routeSecret))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func slackHeaders(body string, age time.Duration) []string {
	timestamp := fmt.Sprint(time.Now().Add(-age).Unix())
	return []string{"X-Slack-Request-Timestamp", timestamp, "X-Slack-Signature", fmt.Sprintf("v0=%x", macOf("v0:"+timestamp+":"+body))}
}

// mustAnswer sends a request such as "POST /event/x", and checks the status.
func mustAnswer(t *testing.T, f *harness.Folder, status int, request, body string, headers ...string) harness.Response {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	response, err := f.Try(method, path, body, headers...)
	harness.Check(t, err)
	if response.Status != status {
		t.Errorf("%s with %q got %d %s, want %d", request, headers, response.Status, response.Body, status)
	}
	return response
}

// resultOf waits for the event of a 202.
func resultOf(t *testing.T, f *harness.Folder, accepted harness.Response) string {
	t.Helper()
	return string(f.WaitEvent(harness.Lines[harness.Event](t, accepted.Body)[0].ID, "done").Result)
}

func TestSendersOwnLibrariesAreUnderstood(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"stripe", "standardwebhooks", "@octokit/webhooks-methods"} {
		harness.NeedNPM(t, name)
	}
	const body = "{\"id\": \"evt_1\", \"name\": \"阿达\"}\n"
	f, _ := startPolicy(t, webhookRoute("stripe", "stripe")+webhookRoute("standard", "standard")+webhookRoute("svix", "standard")+
		webhookRoute("github", "github"), `otherwise(() => {})`)
	sign := func(secret string, ages ...string) []map[string][]string {
		output, err := exec.Command("node", append([]string{harness.Root("testdata", "node", "sign-webhooks.mjs"), body, secret}, ages...)...).Output()
		harness.Check(t, err)
		return harness.Lines[map[string][]string](t, string(output))
	}
	signed, foreign := sign(routeSecret, "0", "200", "310", "-400"), sign("whsec_Zm9yZWlnbg==", "0")[0]
	for name, headers := range signed[0] {
		post := "POST /event/" + name
		mustAnswer(t, f, 401, post, strings.Replace(body, "1", "2", 1), headers...)
		mustAnswer(t, f, 401, post, strings.TrimSpace(body), headers...)
		mustAnswer(t, f, 401, post, body, foreign[name]...)
		mustHold(t, mustAnswer(t, f, 202, post, body, headers...).Body, `"duplicate":false`)
		mustHold(t, mustAnswer(t, f, 202, post, body, signed[1][name]...).Body, `"duplicate":true`)
		if name != "github" { // which signs no time
			mustHold(t, mustAnswer(t, f, 401, post, body, signed[2][name]...).Body, "five minutes")
			mustAnswer(t, f, 401, post, body, signed[3][name]...)
		}
	}
	// A new time on an old signature, and a good signature after a bad one.
	stripeTime, stripeSignature, _ := strings.Cut(signed[0]["stripe"][1], ",")
	_, staleSignature, _ := strings.Cut(signed[2]["stripe"][1], ",")
	mustAnswer(t, f, 401, "POST /event/stripe", body, "Stripe-Signature", stripeTime+","+staleSignature)
	mustAnswer(t, f, 202, "POST /event/stripe", body, "Stripe-Signature", stripeTime+","+staleSignature+","+stripeSignature)
	svix := signed[0]["svix"]
	mustAnswer(t, f, 401, "POST /event/svix", body, append(svix, "svix-id", "msg_2")...)
	mustAnswer(t, f, 202, "POST /event/svix", body, append(svix, "svix-signature", signed[2]["svix"][5]+" "+svix[5])...)
	mustHold(t, mustAnswer(t, f, 202, "POST /event/svix", body, append(svix, "Idempotency-Key", "a proxy's")...).Body, `"duplicate":true`)
	mustEqual(t, "the number of events", len(f.Events()), 4)
}

func TestARouteTakesItsOwnProofAndNoOther(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, webhookRoute("slack", "slack")+webhookRoute("gitlab", "gitlab")+webhookRoute("plain", "token", `id = "query.n"`)+
		webhookRoute("linear", "hmac-sha256", `header = "X-Proof"`)+webhookRoute("bot", "token", `header = "X-Bot"`), `otherwise((event) => event)`)
	const body = `{"event_id":"Ev1"}`
	inHex, basic := hex.EncodeToString(macOf(body)), func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	for _, c := range []struct {
		path    string
		headers []string
		status  int
	}{
		{"/event/slack", slackHeaders(body, 0), 202},
		{"/event/slack", slackHeaders(body+" ", 0), 401},
		{"/event/slack", slackHeaders(body, 6*time.Minute), 401},
		{"/event/gitlab", []string{"X-Gitlab-Token", routeSecret}, 202},
		{"/event/gitlab", []string{"X-Gitlab-Token", harness.EventToken}, 401},
		{"/event/linear", []string{"X-Proof", inHex}, 202},
		{"/event/linear/more", []string{"X-Proof", "v1=00, sha256=" + strings.ToUpper(inHex)}, 202},
		{"/event/linear", []string{"X-Proof", base64.StdEncoding.EncodeToString(macOf(body))}, 202},
		{"/event/linear", []string{"X-Proof", hex.EncodeToString(macOf("{}"))}, 401},
		{"/event/linear", []string{"X-Proof", routeSecret}, 401},
		{"/event/linear", []string{"X-Hub-Signature-256", "sha256=" + inHex}, 401},
		{"/event/plain?token=" + routeSecret, nil, 202},
		{"/event/plain", []string{"Authorization", basic(otherSecret)}, 202},
		{"/event/bot", []string{"X-Bot", routeSecret}, 202},
		{"/event/bot?token=" + routeSecret, nil, 401},
		{"/event/free", []string{"Authorization", basic(harness.EventToken)}, 202},
		{"/event/free", []string{"Authorization", basic(routeSecret)}, 401},
		{"/event/free", []string{"Authorization", basic(harness.EventToken), "Sec-Fetch-Site", "cross-site"}, 401},
		{"/event/slackers", []string{"Authorization", bearer}, 202},
	} {
		if response := mustAnswer(t, f, c.status, "POST "+c.path, body, c.headers...); response.Status == 202 {
			for _, proof := range []string{"whsec_", harness.EventToken, inHex, "x-proof", "signature", "Basic"} {
				mustEqual(t, proof+" being in the event of "+c.path, strings.Contains(resultOf(t, f, response), proof), false)
			}
		}
	}
	stored := len(f.Events())
	for _, path := range []string{"/event/slack", "/event/slack/", "/event/slack/a", "/event/slack.a", "/event/sl%61ck", "/event/plain", "/event"} {
		mustAnswer(t, f, 401, "POST "+path, `{"type": "slack"}`, "Authorization", bearer)
	}
	mustAnswer(t, f, 401, "POST /event", `{}`, "Authorization", bearer, "X-GitHub-Event", "slack")

	const challenge = `{"type":"url_verification","challenge":"<b>3eZ"}`
	mustEqual(t, "the answer to the challenge", mustAnswer(t, f, 200, "POST /event/slack", challenge, slackHeaders(challenge, 0)...).Body, "<b>3eZ")
	mustAnswer(t, f, 401, "POST /event/slack", challenge)
	mustHold(t, mustAnswer(t, f, 202, "POST /event/slack", body, slackHeaders(body, 0)...).Body, `"duplicate":true`)
	mustEqual(t, "the number of events", len(f.Events()), stored)

	// No other sender can use up a route's id.
	f.Post("free", `{}`, "Idempotency-Key", "7")
	for _, duplicate := range []string{"false", "true"} {
		mustHold(t, mustAnswer(t, f, 202, "POST /event/plain?n=7&token="+routeSecret, `{}`).Body, duplicate)
	}
	mustEqual(t, "the event of a repeated svix-id", f.Post("free", `{}`, "svix-id", "a"), f.Post("free", `{}`, "svix-id", "a"))

	f.Write("mcp-agent.toml", strings.ReplaceAll(f.Read("mcp-agent.toml"), routeSecret, "whsec_bmV3LW9uZQ=="))
	agent.Until("the edit", func() bool {
		response, _ := f.Try("POST", "/event/gitlab", "", "X-Gitlab-Token", routeSecret)
		return response.Status == 401
	})
}

func TestMistakesInWebhooksAreExplained(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, nil)
	for config, want := range map[string]string{
		"[webhooks.a]\nverify = 'strype'\nsecret = 's'":               `did you mean "stripe"`,
		"[webhooks.a]\nverify = 'stripe'\nsecret = ' '":               "secret is missing",
		"[webhooks.a]\nverify = 'stripe'\nsecret = '${NO_SUCH}'":      "NO_SUCH",
		"[webhooks.a]\nverify = 'standard'\nsecret = 'not base64!'":   "whsec_",
		"[webhooks.a]\nverify = 'hmac-sha256'\nsecret = 's'":          "header is missing",
		"[webhooks.a]\nverify = 'slack'\nsecret = 's'\nheader = 'X'":  "only for hmac-sha256",
		"[webhooks.a]\nverify = 'token'\nsecret = 's'\nid = 'number'": `"data.id"`,
		"[webhooks]\nverify = 'token'":                                "[webhooks.NAME]",
	} {
		f.Write("mcp-agent.toml", config)
		mustFail(t, f.Run("check"), 2, want)
	}
	f.Write("mcp-agent.toml", webhookRoute("a", "token"))
	mustHold(t, f.Run("check").Stderr, "nothing listens")
	for policy, want := range map[string]string{
		`on('webhook.a', { respond: true, batch: 1 }, () => {})`:                                         "both respond and batch",
		`on('webhook.*.b', { respond: true }, () => {}); on('webhook.a.*', { respond: true }, () => {})`: "same events",
		`on('command.a', { respond: true }, () => {})`:                                                   "only a webhook",
		`on('webhook.a', { respond: { witin: 3 } }, () => {})`:                                           "within",
		`watch('../*.csv', () => {})`:                                                                    "under the agent folder",
		`watch('inbox/', () => {})`:                                                                      "'inbox/*'",
		`watch('inbox/*.{csv', () => {})`:                                                                "unclosed",
	} {
		f.Write("autopilot.js", policy)
		mustFail(t, f.Run("policy", "check"), 2, want)
	}
}

func TestEventsKeepTheirQueryHeadersAndCharsets(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", `on('webhook.query', { key: 'query.status' }, ({ query, files }) => [query, files])
		on('webhook.headers', ({ headers }) => Object.keys(headers).filter((name) => name.startsWith('x-')).join(' '))
		on('webhook.data', ({ data }) => data)`)
	post := func(path, body string, headers ...string) string {
		return resultOf(t, f, mustAnswer(t, f, 202, "POST /event/"+path, body, append(headers, "Authorization", bearer)...))
	}
	mustEqual(t, "the query", post("query?token="+harness.EventToken+"&status=down&t=a+b&t=%E4%B8%AD&odd=a;b&full=90%&gbk=%D6%D0&key="+harness.EventToken, ""),
		`[{"full":"90%","gbk":"%D6%D0","odd":"a;b","status":"down","t":["a b","中"]},[]]`)
	mustHold(t, f.Output("events", "show", "1"), "key: down", `query: {"full"`)
	mustEqual(t, "no query", post("query", ""), `[{},[]]`)
	mustEqual(t, "the query of emit", string(f.WaitEvent(harness.ID(f.Output("emit", "query")), "done").Result), `[{},[]]`)

	const kept = "x-auth-request-user x-author x-event-key x-session-id x-token-count"
	var headers []string
	for name := range strings.FieldsSeq(kept + " x-api-key x-apikey x-auth-token x-client-secret x-hub-signature x-shopify-hmac-sha256 x-goog-iap-jwt-assertion") {
		headers = append(headers, name, "v")
	}
	mustEqual(t, "the headers", post("headers", "", append(headers, "X-Echo", "is "+harness.EventToken)...), `"`+kept+`"`)
	mustEqual(t, "a form in Latin-1", post("data", "n%E9=caf%E9&raw=\xe9", "Content-Type", "application/x-www-form-urlencoded; charset=ISO-8859-1"), `{"né":"café","raw":"é"}`)
}

// multipartOf takes each part's name with any parameters, its further headers and its content.
func multipartOf(parts ...[3]string) (body string, headers []string) {
	for _, part := range parts {
		body += "--b\r\nContent-Disposition: form-data; name=" + part[0] + "\r\n" + part[1] + "\r\n" + part[2] + "\r\n"
	}
	return body + "--b--\r\n", []string{"Content-Type", "multipart/form-data; boundary=b", "Authorization", bearer}
}

func TestUploadsAreSavedAndFollowKeepAndBackups(t *testing.T) {
	t.Parallel()
	f, agent := startPolicy(t, "", `on('webhook.mail', async ({ data, files }) =>
		[data, files.map(({ name, type, size }) => [name, type, size].join(' ')), await tools.filesystem.read_file({ path: files[1].path })])`)
	photo := "\xff\xd8\xff\xe0" + doomed + strings.Repeat("\x00", 5<<20)
	body, headers := multipartOf(
		[3]string{"subject", "Content-Type: text/plain; charset=iso-8859-1\r\n", "caf\xe9"},
		[3]string{"charsets", "", `{"text":"gbk"}`}, [3]string{"text", "", "\xd6\xd0"},
		[3]string{"thumb", "Content-Type: image/jpeg\r\n", photo},
		[3]string{`a; filename="../../notes.txt"`, "Content-Transfer-Encoding: base64\r\n", "aGk="},
		[3]string{"undeclared", "", "caf\xe9"},
		[3]string{`none; filename=""`, "Content-Type: application/octet-stream\r\n", ""})
	headers = append(headers, "Idempotency-Key", "k")
	mustEqual(t, "the event", resultOf(t, f, mustAnswer(t, f, 202, "POST /event/mail", body, headers...)),
		`[{"charsets":"{\"text\":\"gbk\"}","none":"","subject":"café","text":"中"},["thumb.jpg image/jpeg 5242892","notes.txt text/plain 2","undeclared text/plain 4"],"hi"]`)
	mustHold(t, mustAnswer(t, f, 202, "POST /event/mail", body, headers...).Body, `"duplicate":true`)
	mustAnswer(t, f, 400, "POST /event/mail", body[:len(body)-20], headers...)
	many, _ := multipartOf([3]string{"a; filename=a", "", "x"})
	mustAnswer(t, f, 413, "POST /event/mail", strings.Repeat(strings.TrimSuffix(many, "--b--\r\n"), 100)+many, headers...)
	uploads := func(f *harness.Folder) []string {
		paths, _ := filepath.Glob(f.Path("attachments/*-*"))
		return paths
	}
	mustEqual(t, "the number of files", len(uploads(f)), 3)

	backup := filepath.Join(t.TempDir(), "agent.backup")
	f.Output("backup", backup)
	agent.Stop()
	other := restoreElsewhere(t, f, backup)
	mustEqual(t, "the number of restored files", len(uploads(other)), 3)
	mustHold(t, other.Output("events", "show", "1", "--json"), harness.JSON(uploads(other)[0]))
	other.Output("resume")
	other.Write("mcp-agent.toml", other.Read("mcp-agent.toml")+"[policy]\nkeep = '1ms'\n")
	other.Start().Until("the clean-up", func() bool { return len(uploads(other)) == 0 })
	mustEqual(t, "the number of the original's files", len(uploads(f)), 3)
}

func TestDeletingASessionDeletesTheUploadsOfItsEvents(t *testing.T) {
	t.Parallel()
	f, _ := startPolicy(t, "", "// The model handles everything.")
	f.Model.Script(harness.Say("NO_REPLY"))
	body, headers := multipartOf([3]string{"a; filename=a.txt", "", doomed})
	resultOf(t, f, mustAnswer(t, f, 202, "POST /event/mail", body, headers...))
	mustHold(t, lastRequest(f).Body, "-a.txt")
	mustHold(t, filesWithDoomed(t, f), "-a.txt")
	f.Output("sessions", "delete", "autopilot")
	mustEqual(t, "the files that have the text", filesWithDoomed(t, f), "")
}

func TestLargeIntegersKeepEveryDigit(t *testing.T) {
	t.Parallel()
	const id = "7300000000000000123"
	// The server is written by hand, since the library would read the number as a float. Its tool answers with its arguments.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Arguments json.RawMessage }
		}
		_ = json.Unmarshal(text, &request)
		answer, known := map[string]string{
			"initialize": `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"db","version":"1"}}`,
			"tools/list": `"result":{"tools":[{"name":"get","annotations":{"readOnlyHint":true},"inputSchema":{"type":"object","properties":{"id":{"type":"integer"}}}}]}`,
			"tools/call": fmt.Sprintf(`"result":{"content":[],"structuredContent":{"got":%s,"raw":%q}}`, request.Params.Arguments, request.Params.Arguments),
		}[request.Method]
		if !known {
			answer = `"error":{"code":-32601,"message":"unknown"}`
		}
		if request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, request.ID, answer)
	}))
	t.Cleanup(server.Close)
	f, _ := startPolicy(t, fmt.Sprintf("[[mcp.servers]]\nname = 'db'\nendpoint = %q\n", server.URL), `
		hook('beforeTool', ({ args }) => ({ args: { ...args } }))
		on('webhook.x', async ({ data }) => {
			state.set('own', 2 ** 60)
			await agent.run('Look.', { data: data.id })
			return [data, await tools.db.get({ id: data.id }), typeof state.get('own')]
		})`)
	f.Model.Script(harness.Say("Seen."))
	event := f.WaitEvent(f.Post("x", `{"id":`+id+`,"edges":[9007199254740991,-9007199254740992,1e21,12345678901234567.5]}`), "done")
	mustEqual(t, "the result", string(event.Result), strings.ReplaceAll(
		`[{"id":"N","edges":[9007199254740991,"-9007199254740992",1e+21,12345678901234568]},{"got":{"id":"N"},"raw":"{\"id\":N}"},"number"]`, "N", id))
	mustHold(t, lastRequest(f).Body, id)
	mustHold(t, f.Output("js", "-e", `console.log((await tools.db.get({ id: '`+id+`' })).got.id)`), id)
}

func TestCheckAndReplayKnowWhichToolsAndTerminalsThereAre(t *testing.T) {
	t.Parallel()
	ops := newOpsServer(t)
	f, agent := startPolicy(t, ops.config+serversAt("filesystem"), `on('webhook.x', () => tools.ops.logs())`)
	f.WaitEvent(f.Post("x", `{}`), "done")
	agent.Stop()
	f.Write("mcp-agent.toml", f.Read("mcp-agent.toml")+fmt.Sprintf("[[mcp.servers]]\nname = 'fresh'\nendpoint = 'http://127.0.0.1:%d'\n", harness.FreePort(t)))
	f.Write("autopilot.js", `on('webhook.a', () => tools.filesytem.x())
		on('webhook.b', () => [tools.filesystem.read_flie(), tools['ops'].restrat()])
		on('webhook.c', () => [tools.filesystem.read_file(), tools.ops.logs(), tools.fresh.anything(), 'tools.no.call()']) // tools.nor.this()
		on('webhook.d', ({ data: { tools } }) => tools.list.join())`)
	for _, command := range [][]string{{"check"}, {"policy", "check"}} {
		result := f.Run(command...)
		mustEqual(t, "the exit code", result.Code, 0)
		mustHold(t, result.Stderr, "autopilot.js:1: there is no tool filesytem.x", "autopilot.js:2: there is no tool filesystem.read_flie", "no tool ops.restrat")
		mustEqual(t, "the number of warnings in "+result.Stderr, strings.Count(result.Stderr, "there is no tool"), 3)
	}
	for mend, want := range map[string]string{
		`tools.ops.restrat()`:            "there is no tool ops.restrat",
		`tools.opps.logs()`:              "there is no tool opps.logs",
		`send('hi', { to: 'feishu' })`:   `cannot send to "feishu"`,
		`send('hi', { to: 'console' })`:  "+ send to console: hi",
		`send('hi', { to: 'autopilot'})`: "+ send to autopilot: hi",
		`tools.fresh.anything()`:         "(the result of fresh.anything)",
	} {
		f.Write("autopilot.js", `on('webhook.x', () => `+mend+`)`)
		mustHold(t, f.Output("policy", "replay"), want)
	}
	ops.expect(t, "logs")
}
