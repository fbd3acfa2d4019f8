package policy

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/dop251/goja"

	"mcp-agent/runtime/run"
)

const (
	channelUsage = "channel(name, {send, ownerChat, limit})"
	// shortestLimit leaves room for a code block's fences in each part.
	shortestLimit = 200
)

func (r *realm) channel(call goja.FunctionCall) goja.Value {
	options, isObject := call.Argument(1).(*goja.Object)
	if !isObject || len(call.Arguments) != 2 {
		r.throw("write %s", channelUsage)
	}
	if _, callable := goja.AssertFunction(options.Get("send")); !callable {
		r.throw("send must be a function of the text and the chat: write %s", channelUsage)
	}
	entry, _ := r.registering(channelUsage, []goja.Value{call.Argument(0), options.Get("send")})
	if r.findChannel(entry.label) != nil {
		r.throw("the channel %q is there twice", entry.label)
	}
	r.channels = append(r.channels, entry)
	if r.job.Method != "describe" {
		return goja.Undefined()
	}
	if !isToolName(entry.label) {
		r.throw("%q cannot be a channel's name: use up to %d of the letters a to z, digits, _ and -", entry.label, maxToolName)
	}
	others := r.vm.Runtime.NewObject()
	for _, name := range options.Keys() {
		if name != "send" {
			_ = others.Set(name, options.Get(name)) // a fresh object takes any property
		}
	}
	described := run.Channel{Name: entry.label}
	r.readOptions(channelUsage, others, map[string]any{"ownerChat": &described.OwnerChat, "limit": &described.Limit})
	if described.Limit != 0 && described.Limit < shortestLimit {
		r.throw("limit must be at least %d", shortestLimit)
	}
	if err := run.CheckChatID(described.OwnerChat); err != nil {
		r.throw("%v", err)
	}
	r.description.Channels = append(r.description.Channels, described)
	return goja.Undefined()
}

func (r *realm) findChannel(name string) *registration {
	if i := slices.IndexFunc(r.channels, func(c registration) bool { return c.label == name }); i >= 0 {
		return &r.channels[i]
	}
	return nil
}

// runSend calls a channel's send with [text, chat]. If that gives a Response that is not ok, it returns a run.HTTPRefusal.
func (r *realm) runSend(input []byte) ([]byte, error) {
	channel := r.findChannel(r.Label)
	if channel == nil {
		return nil, fmt.Errorf("the channel %q was there when the code was loaded, and is not now; the top level must register the same channels every time", r.Label)
	}
	var args [2]string
	if err := json.Unmarshal(input, &args); err != nil {
		return nil, err
	}
	rt := r.vm.Runtime
	value, err := r.settle(channel.function, rt.ToValue(args[0]), rt.ToValue(args[1]))
	response, isObject := value.(*goja.Object)
	if err != nil || !isObject {
		return nil, err
	}
	var refusal *run.HTTPRefusal
	_, err = r.settle(r.vm.Func("send", func(goja.FunctionCall) goja.Value { // where a getter may throw
		if r.isResponse(response) && !response.Get("ok").ToBoolean() {
			refusal = &run.HTTPRefusal{Status: int(response.Get("status").ToInteger()), RetryAfter: r.headersOf(response)["retry-after"]}
		}
		return goja.Undefined()
	}))
	if refusal == nil || err != nil {
		return nil, err
	}
	return json.Marshal(refusal)
}
