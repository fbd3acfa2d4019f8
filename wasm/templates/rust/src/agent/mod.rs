//! Connects a plugin to mcp-agent.

mod host;
mod plugin;

pub use plugin::{Event, File, Plugin, Upload};
use serde::{de::DeserializeOwned, Serialize};
use serde_json::{json, Value};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Makes any call of the agent's API, such as "state.keys" or "cancel". `args` is an array.
pub fn call<R: DeserializeOwned>(name: &str, args: Value) -> Result<R> {
    let request = serde_json::to_vec(&json!({ "call": name, "args": args }))?;
    let mut answer: Value = serde_json::from_slice(&host::ask_agent(&request))?;
    match answer["error"].as_str() {
        Some(message) => Err(message.into()),
        None => Ok(serde_json::from_value(answer["result"].take())?),
    }
}

fn act(name: &str, args: Value) -> Result<()> {
    call::<Value>(name, args).map(drop)
}

/// Returns a value of the plugin's durable state.
pub fn get_state<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    call("state.get", json!([key]))
}

/// Stores a value. Like `emit`, `send` and `reply`, it takes effect only if the tool or handler succeeds.
pub fn set_state(key: &str, value: impl Serialize) -> Result<()> {
    act("state.set", json!([key, value]))
}

/// Is `set_state` for a value that is deleted after a duration such as "1d".
pub fn set_state_for(key: &str, value: impl Serialize, ttl: &str) -> Result<()> {
    act("state.set", json!([key, value, { "ttl": ttl }]))
}

pub fn delete_state(key: &str) -> Result<()> {
    act("state.delete", json!([key]))
}

/// Adds the event plugin.NAME.`event_type`.
pub fn emit(event_type: &str, data: impl Serialize) -> Result<()> {
    act("emit", json!([event_type, data]))
}

/// Answers in the chat of the event that is being handled.
pub fn reply(text: &str) -> Result<()> {
    act("reply", json!([text]))
}

/// Writes to the owner. It needs the send grant.
pub fn send(text: &str) -> Result<()> {
    act("send", json!([text]))
}

/// Waits for a duration such as "10m", or until a time such as "2030-01-07T09:00:00Z".
///
/// A wait commits what its handler has done so far. Pass its error on with `?`: the run may have gone to sleep.
/// The handler then starts from the top when it wakes, and its calls give what they gave before.
pub fn sleep(duration: &str) -> Result<()> {
    act("sleep", json!([duration]))
}

/// Waits for the first event since the run's own whose paths have the values in `matches`, such as
/// `json!({ "data.id": id })`. It gives `None` at the timeout.
pub fn wait_for<T: DeserializeOwned>(patterns: &[&str], matches: Value, timeout: &str) -> Result<Option<Event<T>>> {
    call("waitFor", json!([patterns, { "match": matches, "timeout": timeout }]))
}

/// Waits for the owner's answer, which is one of the choices if there are any, or `None` at the timeout.
/// It needs the send grant.
pub fn ask_owner(text: &str, timeout: &str, choices: &[&str]) -> Result<Option<String>> {
    call("ask", json!([text, { "timeout": timeout, "choices": (!choices.is_empty()).then_some(choices) }]))
}

/// Calls "server.tool". It needs the tools grant.
pub fn call_tool<R: DeserializeOwned>(name: &str, args: impl Serialize) -> Result<R> {
    call("tools.call", json!([name, args]))
}

/// Runs a turn of the model, which gets `data` marked as data. It needs the model grant.
pub fn ask(prompt: &str, data: impl Serialize) -> Result<String> {
    call("agent.run", json!([prompt, { "data": data }]))
}

/// Returns a value of the plugin's config table, or "".
pub fn config(key: &str) -> String {
    String::from_utf8_lossy(&host::config(key.as_bytes())).into_owned()
}

/// Writes to the agent's log.
pub fn log(text: &str) {
    host::log(text.as_bytes())
}

/// Makes an HTTP request, and returns the status and the body.
/// It needs the hosts grant, and a request that gets no response ends the call.
pub fn fetch(method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> (i32, Vec<u8>) {
    let headers: std::collections::BTreeMap<_, _> = headers.iter().copied().collect();
    host::http(json!({ "method": method, "url": url, "headers": headers }).to_string().as_bytes(), body)
}
