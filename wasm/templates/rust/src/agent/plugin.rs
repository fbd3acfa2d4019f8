//! The registry of tools and handlers, and the functions that the host calls.

use super::{host::serve, Result};
use schemars::JsonSchema;
use serde::{de::DeserializeOwned, Deserialize, Serialize};
use serde_json::{json, Value};
use std::collections::BTreeMap;

/// Something that has happened, with data of the type `T`.
#[derive(Deserialize)]
pub struct Event<T> {
    pub id: Value,
    #[serde(rename = "type")]
    pub event_type: String,
    pub time: String,
    pub data: T,
    pub headers: Option<BTreeMap<String, String>>,
    pub query: Option<BTreeMap<String, Value>>,
    pub files: Option<Vec<Upload>>,
    pub chat: Option<String>,
    pub sender: Option<String>,
    pub owner: Option<bool>,
}

/// A file of a webhook's multipart body.
#[derive(Deserialize)]
pub struct Upload {
    pub name: String,
    #[serde(rename = "type")]
    pub media_type: String,
    pub size: u64,
    pub path: String,
}

/// A file that is new or changed. Its path starts at the agent folder.
#[derive(Deserialize)]
pub struct File {
    pub path: String,
    pub size: u64,
    pub modified: String,
}

type Run = Box<dyn Fn(&[u8]) -> Result<Value>>;

pub struct Tool {
    name: &'static str,
    description: &'static str,
    read_only: bool,
    schema: fn() -> Value,
    run: Run,
}

impl Tool {
    /// Declares that the tool changes nothing.
    pub fn read_only(&mut self) {
        self.read_only = true;
    }
}

pub struct Handler {
    subscription: Value,
    run: Run,
}

impl Handler {
    /// Sets how long a watched file must stay as it is, such as "10s".
    pub fn settle(&mut self, duration: &str) {
        self.subscription["settle"] = duration.into();
    }

    /// Has the sender of a webhook wait for the result, at most for a time such as "3s".
    pub fn respond(&mut self, within: &str) -> &mut Self {
        self.subscription["respond"] = json!({ "within": within });
        self
    }

    /// Has a run that fails tried again, first after a duration such as "10s", which then doubles.
    pub fn retry(&mut self, times: u32, backoff: &str) -> &mut Self {
        self.subscription["retry"] = json!({ "times": times, "backoff": backoff });
        self
    }

    /// Names a path into the event, such as "data.name". Events with the same value there are handled in order,
    /// and the others in parallel.
    pub fn key(&mut self, path: &str) {
        self.subscription["key"] = path.into();
    }
}

#[derive(Default)]
pub struct Plugin {
    tools: Vec<Tool>,
    handlers: Vec<Handler>,
}

fn typed<In: DeserializeOwned, Out: Serialize>(run: impl Fn(In) -> Result<Out> + 'static) -> Run {
    Box::new(move |input| {
        let input = serde_json::from_slice(input).map_err(|error| format!("bad input: {error}"))?;
        Ok(serde_json::to_value(run(input)?)?)
    })
}

impl Plugin {
    /// Adds a tool. An output that is a string is the result's text, and any other is sent as JSON.
    pub fn tool<In, Out>(
        &mut self,
        name: &'static str,
        description: &'static str,
        run: fn(In) -> Result<Out>,
    ) -> &mut Tool
    where
        In: DeserializeOwned + JsonSchema + 'static,
        Out: Serialize + 'static,
    {
        let schema = || schemars::schema_for!(In).to_value();
        self.tools.push(Tool { name, description, read_only: false, schema, run: typed(run) });
        self.tools.last_mut().unwrap()
    }

    /// Handles the events whose type matches a pattern, in which * matches anything.
    pub fn on<T, R>(&mut self, pattern: &str, run: fn(Event<T>) -> Result<R>) -> &mut Handler
    where
        T: DeserializeOwned + 'static,
        R: Serialize + 'static,
    {
        self.subscribe(json!({ "on": pattern }), typed(run))
    }

    /// Is `on` for all the events of a window, such as "1m", at once.
    pub fn on_batch<T, R>(&mut self, pattern: &str, window: &str, run: fn(Vec<Event<T>>) -> Result<R>) -> &mut Handler
    where
        T: DeserializeOwned + 'static,
        R: Serialize + 'static,
    {
        self.subscribe(json!({ "on": pattern, "batch": window }), typed(run))
    }

    /// Runs on a schedule: a cron line, or a duration such as "10m".
    pub fn every(&mut self, schedule: &str, run: fn() -> Result<()>) -> &mut Handler {
        self.subscribe(json!({ "every": schedule }), typed(move |_: Value| run()))
    }

    /// Handles each new or changed file that matches a glob, such as "inbox/*.csv", and that the plugin may read.
    pub fn watch<R: Serialize + 'static>(&mut self, glob: &str, run: fn(Event<File>) -> Result<R>) -> &mut Handler {
        self.subscribe(json!({ "watch": glob }), typed(run))
    }

    fn subscribe(&mut self, subscription: Value, run: Run) -> &mut Handler {
        self.handlers.push(Handler { subscription, run });
        self.handlers.last_mut().unwrap()
    }
}

thread_local! {
    static PLUGIN: Plugin = {
        let mut plugin = Plugin::default();
        crate::register(&mut plugin);
        plugin
    };
}

fn export(answer: impl FnOnce(&Plugin, &[u8]) -> Result<Value>) -> i32 {
    serve(|input| Ok(serde_json::to_vec(&PLUGIN.with(|plugin| answer(plugin, input))?)?))
}

#[no_mangle]
extern "C" fn list_tools() -> i32 {
    export(|plugin, _| {
        let describe = |tool: &Tool| {
            json!({
                "name": tool.name, "description": tool.description, "inputSchema": (tool.schema)(),
                "annotations": { "readOnlyHint": tool.read_only },
            })
        };
        Ok(json!({ "tools": plugin.tools.iter().map(describe).collect::<Value>() }))
    })
}

/// Its input is the tool's name, a line break, and the arguments.
#[no_mangle]
extern "C" fn run_tool() -> i32 {
    serve(|input| {
        let (name, arguments) = input.split_at(input.iter().position(|&byte| byte == b'\n').unwrap_or(0));
        let output = PLUGIN.with(|plugin| {
            let tool = plugin.tools.iter().find(|tool| tool.name.as_bytes() == name).ok_or("there is no such tool")?;
            (tool.run)(arguments)
        })?;
        match output {
            Value::String(text) => Ok(text.into_bytes()),
            value => Ok(serde_json::to_vec(&value)?),
        }
    })
}

#[no_mangle]
extern "C" fn subscriptions() -> i32 {
    export(|plugin, _| Ok(plugin.handlers.iter().map(|handler| handler.subscription.clone()).collect()))
}

#[no_mangle]
extern "C" fn on_event() -> i32 {
    export(|plugin, input| (plugin.handlers[super::call::<usize>("handler", json!([]))?].run)(input))
}
