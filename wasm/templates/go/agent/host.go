//go:build wasip1

package agent

import (
	"fmt"
	"unsafe"
)

// Bytes cross to the host in blocks of the host's memory. A block's handle is 0 for none.

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env free
func free(handle uint64)

//go:wasmimport extism:host/env length
func length(handle uint64) uint64

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env output_set
func outputSet(handle, length uint64)

//go:wasmimport extism:host/env error_set
func errorSet(handle uint64)

//go:wasmimport extism:host/env config_get
func configGet(key uint64) uint64

//go:wasmimport extism:host/env log_info
func logInfo(text uint64)

//go:wasmimport extism:host/env http_request
func httpRequest(request, body uint64) uint64

//go:wasmimport extism:host/env http_status_code
func httpStatusCode() int32

//go:wasmimport extism:host/user agent_call
func agentCall(request uint64) uint64

//go:wasmimport extism:host/user load_bytes
func loadBytes(handle uint64, target unsafe.Pointer, length uint32)

//go:wasmimport extism:host/user store_bytes
func storeBytes(handle uint64, source unsafe.Pointer, length uint32)

//go:wasmimport extism:host/user split_json
func splitJSON(source unsafe.Pointer, length uint32, mark uint64) uint64

//go:wasmimport extism:host/user join_json
func joinJSON(source unsafe.Pointer, length uint32, mark uint64) uint64

func address(data []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

// give copies data to a new block.
func give(data []byte) uint64 {
	handle := alloc(uint64(len(data)))
	storeBytes(handle, address(data), uint32(len(data)))
	return handle
}

// take copies a block and frees it.
func take(handle uint64) []byte {
	data := make([]byte, length(handle))
	loadBytes(handle, address(data), uint32(len(data)))
	free(handle)
	return data
}

// Serve is the body of an exported function: it passes the input to run, and its output, error or panic to the host.
func Serve(run func(input []byte) ([]byte, error)) (status int32) {
	fail := func(message string) {
		errorSet(give([]byte(message)))
		status = 1
	}
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Sprint("panic: ", cause))
		}
	}()
	if output, err := run(take(inputOffset())); err != nil {
		fail(err.Error())
	} else {
		outputSet(give(output), uint64(len(output)))
	}
	return status
}
