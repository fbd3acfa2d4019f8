//! A plugin for mcp-agent. Build it with `cargo build --release`, and copy
//! target/wasm32-unknown-unknown/release/plugin.wasm to the agent's plugins folder as PLUGIN_NAME.wasm.

pub mod agent;

use agent::{Event, Plugin, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

fn register(plugin: &mut Plugin) {
    plugin.tool("greet", "Greets someone, and says how often they have visited.", greet).read_only();
    plugin.on("webhook.PLUGIN_NAME", visit).key("data.name");
}

// The tool's schema is made from this type and its doc comments.
#[derive(Deserialize, JsonSchema)]
struct Person {
    /// Who it is
    name: String,
}

#[derive(Serialize)]
struct Greeting {
    text: String,
    visits: u64,
}

fn greet(who: Person) -> Result<Greeting> {
    if who.name.is_empty() {
        return Err("the name is empty".into());
    }
    let visits = agent::get_state(&who.name)?.unwrap_or(0);
    Ok(Greeting { text: format!("Hello, {}!", who.name), visits })
}

/// Counts a person's visits. What it returns is the event's result.
fn visit(event: Event<Person>) -> Result<u64> {
    let visits = agent::get_state(&event.data.name)?.unwrap_or(0) + 1;
    agent::set_state(&event.data.name, visits)?;
    Ok(visits)
}
