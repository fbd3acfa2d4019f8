package main

import (
	"bytes"
	"compress/gzip"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestEventRouteReadsWhatSendersSend(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `otherwise((event) => event.type)`})
	f.Start()
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, _ = zipper.Write([]byte(`{"z":1}`))
	harness.Check(t, zipper.Close())
	const form, json = "application/x-www-form-urlencoded", "application/json"
	for _, c := range []struct {
		path, contentType, body, header string
		wantType, wantData              string
	}{
		{"/event/a/b", json, "{ \"n\": 9007199254740993 }\r\n", "", "webhook.a.b", `{"n":9007199254740993}`},
		{"/event", json, `{"type": "chat.message"}`, "", "webhook.chat.message", `{"type":"chat.message"}`},
		{"/event", json, `{"type": 5}`, "", "webhook", `{"type":5}`},
		{"/event/x", form, `{"a": "b=c&d"}`, "", "webhook.x", `{"a":"b=c&d"}`},
		{"/event/x", form, "a=1&b=%E4%B8%AD&a=2", "", "webhook.x", `{"a":["1","2"],"b":"中"}`},
		{"/event/x", form, "[warn] disk is 90% full", "", "webhook.x", `"[warn] disk is 90% full"`},
		{"/event/x", "text/plain", "{name} is due", "", "webhook.x", `"{name} is due"`},
		{"/event/x", "text/plain; charset=gbk", "\xd6\xd0", "", "webhook.x", `"中"`},
		{"/event/x", json, "\ufeff{}", "", "webhook.x", `{}`},
		{"/event/x", "", "", "", "webhook.x", `{}`},
		{"/event/x", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"k\"\r\n\r\nv\r\n--b--\r\n", "", "webhook.x", `{"k":"v"}`},
		{"/event/x", json, zipped.String(), "Content-Encoding: gzip", "webhook.x", `{"z":1}`},
		{"/event/github", form, "payload=%7B%22a%22%3A1%7D", "X-GitHub-Event: issues", "webhook.github.issues", `{"a":1}`},
	} {
		headers := []string{"Content-Type", c.contentType}
		if c.header != "" {
			headers = append(headers, strings.Split(c.header, ": ")...)
		}
		response, err := f.Try("POST", c.path+"?token="+harness.EventToken, c.body, headers...)
		harness.Check(t, err)
		mustEqual(t, "the status for "+c.body, response.Status, 202)
		event := f.WaitEvent(harness.Lines[harness.Event](t, response.Body)[0].ID, "done")
		mustEqual(t, "the event", event.Type+" "+string(event.Data), c.wantType+" "+c.wantData)
	}
}

func TestEventRouteRefusesAndDeduplicates(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `otherwise((event) => event.headers)`})
	agent := f.Start()
	mac := hmac.New(sha256.New, []byte(harness.EventToken))
	mac.Write([]byte(`{}`))
	signature, bearer := fmt.Sprintf("sha256=%x", mac.Sum(nil)), "Bearer "+harness.EventToken
	for _, c := range []struct {
		body, header, value string
		status              int
	}{
		{`{}`, "X-Other", "", 401},
		{`{}`, "Authorization", "Bearer " + harness.Token, 401},
		{`{ }`, "X-Hub-Signature-256", signature, 401},
		{`{"a":`, "Authorization", bearer, 400},
		{"\"\xff\"", "Authorization", bearer, 400},
		{strings.Repeat("[", 257) + strings.Repeat("]", 257), "Authorization", bearer, 400},
		{`"` + strings.Repeat("x", 4<<20) + `"`, "Authorization", bearer, 413},
		{strings.Repeat("[", 256) + strings.Repeat("]", 256), "Authorization", bearer, 202},
		{`"` + strings.Repeat("x", 4<<20-2) + `"`, "Authorization", bearer, 202},
		{`{}`, "X-Hub-Signature-256", signature, 202},
	} {
		response, err := f.Try("POST", "/event/x", c.body, c.header, c.value, "Content-Type", "application/json")
		harness.Check(t, err)
		mustEqual(t, fmt.Sprintf("the status for %.20s with %s", c.body, c.header), response.Status, c.status)
	}
	mustEqual(t, "the number of events", len(f.Events()), 3)

	first := f.Post("x", `{}`, "Idempotency-Key", "k", "Cookie", "c=1", "X-Api-Key", "s", "X-Original-Uri", "/event?token="+harness.EventToken, "X-Mine", "kept")
	headers := string(f.WaitEvent(first, "done").Result)
	mustHold(t, headers, `"x-mine":"kept"`)
	for _, secret := range []string{harness.EventToken, "c=1", "x-api-key"} {
		mustEqual(t, secret+" being in "+headers, strings.Contains(headers, secret), false)
	}
	agent.Kill()
	f.Start()
	for _, header := range []string{"Idempotency-Key", "X-GitHub-Delivery", "webhook-id"} {
		response, err := f.TryPost("x", `{}`, header, "k")
		harness.Check(t, err)
		mustEqual(t, "the answer to a repeat", response.Body, fmt.Sprintf(`{"id":%s,"duplicate":true}`+"\n", first))
	}
}
