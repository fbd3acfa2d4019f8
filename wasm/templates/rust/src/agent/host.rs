//! Bytes cross to the host in blocks of the host's memory. A block's handle is 0 for none.
//! The host checks every handle and pointer that it is given.

use super::Result;

#[link(wasm_import_module = "extism:host/env")]
extern "C" {
    fn alloc(length: u64) -> u64;
    #[link_name = "length"]
    fn block_length(handle: u64) -> u64;
    fn input_offset() -> u64;
    fn output_set(handle: u64, length: u64);
    fn error_set(handle: u64);
    fn config_get(key: u64) -> u64;
    fn log_info(text: u64);
    fn http_request(request: u64, body: u64) -> u64;
    fn http_status_code() -> i32;
    fn free(handle: u64);
}

#[link(wasm_import_module = "extism:host/user")]
extern "C" {
    fn agent_call(request: u64) -> u64;
    fn load_bytes(handle: u64, target: *mut u8, length: usize);
    fn store_bytes(handle: u64, source: *const u8, length: usize);
}

/// Copies data to a new block.
fn give(data: &[u8]) -> u64 {
    unsafe {
        let handle = alloc(data.len() as u64);
        store_bytes(handle, data.as_ptr(), data.len());
        handle
    }
}

/// Copies a block and frees it.
fn take(handle: u64) -> Vec<u8> {
    unsafe {
        let length = block_length(handle) as usize;
        let mut data = Vec::with_capacity(length);
        load_bytes(handle, data.as_mut_ptr(), length);
        data.set_len(length);
        free(handle);
        data
    }
}

pub fn ask_agent(request: &[u8]) -> Vec<u8> {
    take(unsafe { agent_call(give(request)) })
}

pub fn config(key: &[u8]) -> Vec<u8> {
    let key = give(key);
    let value = take(unsafe { config_get(key) });
    unsafe { free(key) };
    value
}

pub fn log(text: &[u8]) {
    unsafe { log_info(give(text)) }
}

pub fn http(request: &[u8], body: &[u8]) -> (i32, Vec<u8>) {
    let response = take(unsafe { http_request(give(request), give(body)) });
    (unsafe { http_status_code() }, response)
}

/// The body of an exported function: passes the input to `run`, and its output, error or panic to the host.
pub fn serve(run: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> i32 {
    fn fail(message: String) -> i32 {
        unsafe { error_set(give(message.as_bytes())) };
        1
    }
    std::panic::set_hook(Box::new(|panic| {
        fail(panic.to_string());
    }));
    match run(&take(unsafe { input_offset() })) {
        Ok(output) => {
            unsafe { output_set(give(&output), output.len() as u64) };
            0
        }
        Err(error) => fail(error.to_string()),
    }
}
