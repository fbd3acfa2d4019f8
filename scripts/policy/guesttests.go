package policy

import "github.com/dop251/goja"

// testCase is one test(name, [{now}], fn) of a test file.
type testCase struct {
	Name, Now string
}

func (r *realm) test(call goja.FunctionCall) goja.Value {
	const usage = "test(name, [{now}], fn)"
	entry, options := r.registering(usage, call.Arguments)
	registered := testCase{Name: entry.label}
	r.readOptions(usage, options, map[string]any{"now": &registered.Now})
	r.tests = append(r.tests, entry)
	r.description.Tests = append(r.description.Tests, registered)
	return goja.Undefined()
}

// runTest gives a test its handle, every member of which is answered by the parent's stage.
func (r *realm) runTest() error {
	t := r.vm.Runtime.NewObject()
	for _, method := range []string{"event", "file", "chat", "advance", "tool", "model", "fetch", "call", "approve", "deny", "answer", "sendsTo"} {
		_ = t.Set(method, r.vm.Sync("t."+method))
	}
	for _, property := range []string{"sends", "calls", "turns", "approvals", "questions", "failures"} {
		_ = t.DefineAccessorProperty(property, r.vm.Sync("t."+property), nil, goja.FLAG_FALSE, goja.FLAG_TRUE)
	}
	_ = t.Set("state", r.stateObject("t.state."))
	_, err := r.settle(r.tests[r.Handler].function, t)
	return err
}
