package engine

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	envModule  = "extism:host/env"
	userModule = "extism:host/user"
	// extismInfo is the level below which guests need not log.
	extismInfo = 2
)

// hostFunction is an import. In its signature, such as "Ii:I", I is an i64, i an i32, and results follow the colon.
// run reads the parameters from the stack and leaves the result at its start.
type hostFunction struct {
	name, signature string
	run             func(stack []uint64)
}

// link gives the runtime everything that a guest can import.
func (r *runner) link(ctx context.Context, runtime wazero.Runtime) error {
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, runtime); err != nil {
		return err
	}
	modules := map[string][]hostFunction{
		envModule:  append(r.kernel.imports(), r.serviceImports()...),
		userModule: slices.Concat(r.agentImports(), r.textImports(), r.hyperMCPImports()),
	}
	for name, functions := range modules {
		builder := runtime.NewHostModuleBuilder(name)
		for _, function := range functions {
			params, results, _ := strings.Cut(function.signature, ":")
			run := api.GoFunc(func(_ context.Context, stack []uint64) { function.run(stack) })
			builder.NewFunctionBuilder().WithGoFunction(run, valueTypes(params), valueTypes(results)).Export(function.name)
		}
		if _, err := builder.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func valueTypes(letters string) []api.ValueType {
	types := make([]api.ValueType, len(letters))
	for i, letter := range letters {
		types[i] = api.ValueTypeI32
		if letter == 'I' {
			types[i] = api.ValueTypeI64
		}
	}
	return types
}

func (k *kernel) imports() []hostFunction {
	order := binary.LittleEndian
	length := func(s []uint64) { s[0] = k.lengths[s[0]] }
	return []hostFunction{
		{"alloc", "I:I", func(s []uint64) { s[0] = k.alloc(s[0]) }},
		{"free", "I:", func(s []uint64) { k.free(s[0]) }},
		{"length", "I:I", length},
		{"length_unsafe", "I:I", length},
		{"load_u8", "I:i", func(s []uint64) { s[0] = uint64(k.at(s[0], 1)[0]) }},
		{"load_u64", "I:I", func(s []uint64) { s[0] = order.Uint64(k.at(s[0], 8)) }},
		{"store_u8", "Ii:", func(s []uint64) { k.at(s[0], 1)[0] = byte(s[1]) }},
		{"store_u64", "II:", func(s []uint64) { order.PutUint64(k.at(s[0], 8), s[1]) }},
		{"input_load_u8", "I:i", func(s []uint64) { s[0] = uint64(k.at(k.input.offset+s[0], 1)[0]) }},
		{"input_load_u64", "I:I", func(s []uint64) { s[0] = order.Uint64(k.at(k.input.offset+s[0], 8)) }},
		{"input_set", "II:", func(s []uint64) { k.input = span{s[0], s[1]} }},
		{"input_offset", ":I", func(s []uint64) { s[0] = k.input.offset }},
		{"input_length", ":I", func(s []uint64) { s[0] = k.input.length }},
		{"output_set", "II:", func(s []uint64) { k.output = span{s[0], s[1]} }},
		{"output_offset", ":I", func(s []uint64) { s[0] = k.output.offset }},
		{"output_length", ":I", func(s []uint64) { s[0] = k.output.length }},
		{"error_set", "I:", func(s []uint64) { k.failure = s[0] }},
		{"error_get", ":I", func(s []uint64) { s[0] = k.failure }},
		{"memory_bytes", ":I", func(s []uint64) { s[0] = uint64(len(k.memory.bytes)) }},
		{"reset", ":", func([]uint64) { k.reset() }},
	}
}

// serviceImports are Extism's config, variables, HTTP and log. All but config_get free their arguments.
func (r *runner) serviceImports() []hostFunction {
	k := &r.kernel
	log := func(level slog.Level) func([]uint64) {
		return func(s []uint64) {
			r.log(level, string(k.block(s[0])))
			k.free(s[0])
		}
	}
	return []hostFunction{
		{"config_get", "I:I", func(s []uint64) { s[0] = k.put([]byte(r.setup.Config[string(k.block(s[0]))])) }},
		{"var_get", "I:I", func(s []uint64) { r.answer(s, r.ask(HostVarGet, k.block(s[0]))) }},
		{"var_set", "II:", func(s []uint64) {
			r.askJSON(HostVarSet, Variable{string(k.block(s[0])), k.block(s[1])}, nil)
			k.free(s[0])
			k.free(s[1])
		}},
		{"http_request", "II:I", r.httpRequest},
		{"http_status_code", ":i", func(s []uint64) { s[0] = uint64(r.response.Status) }},
		{"http_headers", ":I", func(s []uint64) { s[0] = k.put(encode(r.response.Headers)) }},
		{"get_log_level", ":i", func(s []uint64) { s[0] = extismInfo }},
		{"log_trace", "I:", log(slog.LevelDebug)},
		{"log_debug", "I:", log(slog.LevelDebug)},
		{"log_info", "I:", log(slog.LevelInfo)},
		{"log_warn", "I:", log(slog.LevelWarn)},
		{"log_error", "I:", log(slog.LevelError)},
	}
}

func (r *runner) httpRequest(stack []uint64) {
	var request HTTPRequest
	if err := json.Unmarshal(r.kernel.block(stack[0]), &request); err != nil {
		panic(fmt.Errorf("it made a malformed HTTP request: %w", err))
	}
	request.Body = r.kernel.block(stack[1])
	r.response = HTTPAnswer{}
	r.askJSON(HostHTTP, request, &r.response)
	r.answer(stack, r.response.Body)
	r.kernel.free(stack[1])
	r.response.Body = nil
}

// agentImports are the agent's API, and copies between the two memories that take one call instead of one per word.
func (r *runner) agentImports() []hostFunction {
	return []hostFunction{
		{"agent_call", "I:I", r.agentCall},
		{"load_bytes", "Iii:", func(s []uint64) {
			target := r.guestBytes(s[1], s[2])
			copy(target, r.kernel.at(s[0], uint64(len(target))))
		}},
		{"store_bytes", "Iii:", func(s []uint64) {
			source := r.guestBytes(s[1], s[2])
			copy(r.kernel.at(s[0], uint64(len(source))), source)
		}},
	}
}

// agentCall answers {"result": …} or {"error": "…"}, so that a guest can carry on after a failure as a script can.
func (r *runner) agentCall(stack []uint64) {
	result, err := r.parent(HostAgent, r.kernel.block(stack[0]))
	switch {
	case err != nil:
		r.answer(stack, encode(map[string]string{"error": err.Error()}))
	case len(result) == 0:
		r.answer(stack, []byte(`{"result":null}`))
	default:
		r.answer(stack, fmt.Appendf(nil, `{"result":%s}`, result))
	}
}

func (r *runner) guestBytes(pointer, length uint64) []byte {
	start := uint64(api.DecodeU32(pointer))
	end := start + uint64(api.DecodeU32(length))
	if end > uint64(len(r.memory.bytes)) {
		panic(errors.New("it reached outside its own memory"))
	}
	return r.memory.bytes[start:end]
}

// hyperMCPImports pass hyper-mcp's host functions on to the parent.
func (r *runner) hyperMCPImports() []hostFunction {
	signatures := map[string]string{
		"create_elicitation": "I:I", "create_message": "I:I", "get_access_token": "I:I", "get_keyring_secret": "I:I",
		"list_roots": ":I", "notify_logging_message": "I:", "notify_progress": "I:", "notify_resource_updated": "I:",
		"notify_url_elicitation_completed": "I:", "notify_prompt_list_changed": ":", "notify_resource_list_changed": ":",
		"notify_tool_list_changed": ":",
	}
	var functions []hostFunction
	for name, signature := range signatures {
		functions = append(functions, hostFunction{name, signature, func(stack []uint64) {
			var argument []byte
			if signature[0] == 'I' {
				argument = r.kernel.block(stack[0])
			}
			if answer := r.ask(HostMCPPrefix+name, argument); strings.HasSuffix(signature, "I") {
				stack[0] = r.kernel.put(answer)
			}
		}})
	}
	return functions
}

// answer makes data the result of an import, and frees its first argument.
func (r *runner) answer(stack []uint64, data []byte) {
	argument := stack[0]
	stack[0] = r.kernel.put(data)
	r.kernel.free(argument)
}

// ask calls the parent. Its refusal ends the guest's call.
func (r *runner) ask(call string, args []byte) []byte {
	answer, err := r.parent(call, args)
	if err != nil {
		panic(err)
	}
	return answer
}

func (r *runner) askJSON(call string, request, answer any) {
	data := r.ask(call, encode(request))
	if answer == nil {
		return
	}
	if err := json.Unmarshal(data, answer); err != nil {
		panic(err)
	}
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // only this package's plain types
	return data
}
