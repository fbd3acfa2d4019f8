package wasm

import (
	"bytes"
	"context"
	"encoding/json"
	"testing"

	"mcp-agent/runtime/tools"
	"mcp-agent/wasm/testdata/guests"
)

func TestHyperMCPVersion2(t *testing.T) {
	r := loadRig(t, guests.Library(t, "testdata/hyper"), "persistent = true\nread = ['a b']")
	const sent = `{"context":{"id":"1","_meta":{}},"request":`
	r.wantText("p.show", object{"n": 1<<53 + 1}, sent+`{"name":"show","arguments":{"n":9007199254740993}}}`)
	r.wantText("p.list_resources", nil, "note://a (A)")
	r.wantText("p.read_resource", object{"uri": "note://a"}, sent+`{"uri":"note://a"}}`)
	r.wantText("p.list_prompts", nil, "brief(day?)")
	r.wantText("p.get_prompt", object{"name": "brief", "arguments": object{"day": 3}}, sent+`{"arguments":{"day":"3"},"name":"brief"}}`)

	r.wantText("p.roots", nil, `{"roots":[{"uri":"`+fileURL(r.dir)+`/a%20b"}]}`)
	r.wantText("p.secret", nil, "0 bytes")
	r.wantError("p.sample", nil, "model", "[plugins.p]")
	r.wantText("p.ask", nil, `{"action":"decline"}`)
	person := tools.Callbacks{Elicit: func(_ context.Context, message string, _ json.RawMessage) (json.RawMessage, error) {
		return encode(object{"to": message}), nil
	}}
	if got, err := r.hub.CallWith(t.Context(), "p.ask", nil, person); got.Text != `{"action":"accept","content":{"to":"p: Who?"}}` {
		t.Errorf("with a person to ask: %q, %v", got.Text, err)
	}

	r.wantError("p.added", nil, "there is no tool")
	r.call("p.grow", nil)
	r.wantText("p.added", nil, sent+`{"name":"added","arguments":{}}}`)
}

func TestHyperMCPVersion1(t *testing.T) {
	tools := guests.Answer(`{"tools":[{"name":"now","inputSchema":{"type":"object"}}]}`)
	r := loadRig(t, guests.Exporting(map[string][]byte{"describe": tools, "call": guests.Answer(`{"content":[{"text":"late"}],"isError":true}`)}), "")
	r.wantError("p.now", nil, "late")
	if _, input := hyperMCPJob(HyperMCP1, "now", []byte(`{"a":1}`)); !bytes.Equal(input, []byte(`{"params":{"name":"now","arguments":{"a":1}}}`)) {
		t.Errorf("its input is %s", input)
	}
}

func TestBadDescriptions(t *testing.T) {
	r := newRig(t, "plugins.stuck.timeout = '300ms'")
	for name, exports := range map[string]map[string][]byte{
		"stuck":     {"describe": guests.EndlessLoop, "call": nil},
		"garbled":   {"describe": guests.Answer("tools"), "call": nil},
		"half":      {"on_event": nil},
		"cron":      {"subscriptions": guests.Answer(`[{"every":"often"}]`), "on_event": nil},
		"otherwise": {"subscriptions": guests.Answer(`[{"otherwise":true}]`), "on_event": nil},
	} {
		r.write("plugins/"+name+".wasm", guests.Exporting(exports))
	}
	r.start()
	r.wantError("stuck.x", nil, "describe failed", "time limit")
	r.wantError("garbled.x", nil, "describe failed")
	r.wantError("half.x", nil, "both subscriptions and on_event")
	r.wantError("cron.x", nil, "often")
	r.wantError("otherwise.x", nil, "only the policy")
}
