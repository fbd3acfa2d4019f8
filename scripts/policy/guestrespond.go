package policy

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/dop251/goja"

	"mcp-agent/runtime/run"
)

// encodeResult is the JSON of what a handler has returned. For one that responds, a Response becomes a run.Response.
func (r *realm) encodeResult(value goja.Value) ([]byte, error) {
	object, isObject := value.(*goja.Object)
	if !r.Responds || !isObject {
		return r.vm.ToJSON(value)
	}
	var response run.Response
	body, err := r.settle(r.vm.Func("respond", func(goja.FunctionCall) goja.Value { return r.readResponse(object, &response) }))
	if err != nil {
		return nil, err
	}
	buffer, isResponse := body.Export().(goja.ArrayBuffer)
	switch {
	case !isResponse:
		return r.vm.ToJSON(value)
	case utf8.Valid(buffer.Bytes()):
		response.Body = string(buffer.Bytes())
	default:
		response.Bytes = buffer.Bytes()
	}
	return json.Marshal(response)
}

// readResponse fills in a Response's status and headers, and returns a promise of its body. For any other object it
// returns undefined.
func (r *realm) readResponse(object *goja.Object, into *run.Response) goja.Value {
	if !r.isResponse(object) {
		return goja.Undefined()
	}
	into.Status, into.Headers = int(object.Get("status").ToInteger()), r.headersOf(object)
	if err := into.Check(); err != nil {
		r.throw("%v", err)
	}
	readBody, _ := goja.AssertFunction(object.Get("arrayBuffer"))
	r.vm.CallHost("response")
	body, err := readBody(object)
	if err != nil {
		panic(err)
	}
	return body
}

func (r *realm) isResponse(object *goja.Object) bool {
	rt := r.vm.Runtime
	// The method is looked for first, since naming the class loads all of fetch into the VM.
	_, hasBody := goja.AssertFunction(object.Get("arrayBuffer"))
	return hasBody && rt.InstanceOf(object, rt.Get("Response").ToObject(rt))
}

func (r *realm) headersOf(response *goja.Object) map[string]string {
	headers := map[string]string{}
	r.vm.Runtime.ForOf(response.Get("headers"), func(header goja.Value) bool {
		pair := header.ToObject(r.vm.Runtime)
		headers[pair.Get("0").String()] = pair.Get("1").String()
		return true
	})
	return headers
}
