// Bytes cross to the host in blocks of the host's memory. A block's handle is 0 for none.

@external('extism:host/env', 'alloc') declare function alloc(length: u64): u64
@external('extism:host/env', 'free') export declare function free(handle: u64): void
@external('extism:host/env', 'length') declare function blockLength(handle: u64): u64
@external('extism:host/env', 'input_offset') declare function inputOffset(): u64
@external('extism:host/env', 'output_set') declare function outputSet(handle: u64, length: u64): void
@external('extism:host/env', 'config_get') export declare function configGet(key: u64): u64
@external('extism:host/env', 'log_info') export declare function logInfo(text: u64): void
@external('extism:host/env', 'http_request') export declare function httpRequest(request: u64, body: u64): u64
@external('extism:host/env', 'http_status_code') export declare function httpStatusCode(): i32
@external('extism:host/user', 'agent_call') export declare function agentCall(request: u64): u64
@external('extism:host/user', 'load_bytes') declare function loadBytes(handle: u64, target: usize, length: i32): void
@external('extism:host/user', 'store_bytes') declare function storeBytes(handle: u64, source: usize, length: i32): void

/** Copies text to a new block. */
export function give(text: string): u64 {
  const data = String.UTF8.encode(text)
  const handle = alloc(data.byteLength)
  storeBytes(handle, changetype<usize>(data), data.byteLength)
  return handle
}

/** Copies a block and frees it. */
export function take(handle: u64): string {
  const data = new ArrayBuffer(i32(blockLength(handle)))
  loadBytes(handle, changetype<usize>(data), data.byteLength)
  free(handle)
  return String.UTF8.decode(data)
}

export function readInput(): string {
  return take(inputOffset())
}

export function writeOutput(text: string): void {
  const handle = give(text)
  outputSet(handle, blockLength(handle))
}
