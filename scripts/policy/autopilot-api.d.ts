// The API of autopilot.js, of plugins and of their tests, for editors. `mcp-agent init` writes it if it is missing.

/** Seconds, or a string such as '90s', '10m', '1h30m' or '7d'. */
type Duration = number | string

declare module '*.wasm' {
  /** A WebAssembly.Module. */
  const compiled: object
  export default compiled
}

interface AgentEvent<Data = any> {
  id: number
  /** 'webhook.TYPE', 'chat.message', 'command.WORD', 'timer.fired', 'file.changed', 'run.failed', 'mcp.SERVER.…', or one that was emitted. */
  type: string
  /** ISO 8601, in UTC. */
  time: string
  data: Data
  /** Of a webhook: lower-case names, without credentials. */
  headers?: Record<string, string>
  /** Of a webhook: its query, without the token. A name that is there twice has an array. */
  query?: Record<string, string | string[]>
  /** Of a webhook: the files of a multipart body. The file tools can read each `path` for as long as the event is kept. */
  files?: { name: string; type: string; size: number; path: string }[]
  /** Where it came from; `send` takes it as `to`. An emitted event keeps the chat of its cause. */
  chat?: string
  sender?: string
  owner: boolean
  group: boolean
  /** Sends to the event's chat, or to the owner if it has none. */
  reply(text: string): void
}

interface Retry {
  /** How often a run that throws is tried again. Of its failed calls, only those that had no effect are made again. */
  times: number
  /** The first pause, which then doubles up to an hour. The default is a second. */
  backoff?: Duration
}

interface OnOptions {
  retry?: Retry
  /** A path into the event, such as 'data.service'. Events with one value run in order; the others run beside them. */
  key?: string
  /** Needed when a pattern is there twice. */
  name?: string
}

/** Handles the events whose type matches; `*` matches anything. What `fn` returns is the event's result. */
declare function on(pattern: string, fn: (event: AgentEvent) => unknown): void
/** With `batch`, `fn` gets all the events of that window, counted from the first. */
declare function on(
  pattern: string,
  options: OnOptions & { batch: Duration },
  fn: (events: [AgentEvent, ...AgentEvent[]]) => unknown,
): void
/**
 * With `respond`, a webhook's sender gets what `fn` returns: a string as text, a Response as it is, anything else as JSON.
 * After `within` (10 seconds) the sender gets 202. `get` admits GET.
 */
declare function on(
  pattern: string,
  options: OnOptions & { respond?: boolean | { within?: Duration; get?: boolean } },
  fn: (event: AgentEvent) => unknown,
): void

/** Its `path` starts at the agent folder, and `modified` is ISO 8601. */
type FileEvent = AgentEvent<{ path: string; size: number; modified: string }>

/** Handles each new or changed file that matches a glob such as 'inbox/*.csv', once it has stayed the same for `settle` (2 seconds). */
declare function watch(glob: string, fn: (event: FileEvent) => unknown): void
declare function watch(glob: string, options: { settle?: Duration; retry?: Retry; name?: string }, fn: (event: FileEvent) => unknown): void

/** Runs on a cron line such as '0 8 * * 1-5', or at an interval. A missed time fires once if within `grace` (1 hour). */
declare function every(schedule: Duration, fn: (event: AgentEvent) => unknown): void
declare function every(
  schedule: Duration,
  options: { grace?: Duration; timezone?: string; retry?: Retry; name?: string },
  fn: (event: AgentEvent) => unknown,
): void

/** Handles the outside events that nothing matched, chat messages too. Without it they go to `agent.handle`. */
declare function otherwise(fn: (event: AgentEvent) => unknown): void

interface ToolOptions {
  /** What the model is told. */
  description?: string
  /** It cannot set state, emit, send or POST, and in the policy it runs unasked, with its caller's rights. */
  readOnly?: boolean
}

/** A schema object that can give a JSON Schema, such as zod's from 4.2. */
interface StandardSchema<Output> {
  readonly '~standard': { readonly types?: { readonly output: Output } | undefined }
}

/**
 * Defines a tool of the server `autopilot`, or of the plugin. Arguments are checked against `input` before `fn` runs.
 * A string that `fn` returns is the result, and any other value goes as JSON. A tool cannot wait.
 */
declare function tool<Args>(name: string, options: ToolOptions & { input: StandardSchema<Args> }, fn: (args: Args) => unknown): void
declare function tool(name: string, options: ToolOptions & { input?: object }, fn: (args: any) => unknown): void

interface ChannelOptions {
  /** Delivers one message, in Markdown. If it throws, or returns a Response that is not ok, the outbox tries again. */
  send(text: string, chat: string): unknown
  /** The id of the chat where the owner is reached before they have written. */
  ownerChat?: string
  /** Longer texts are sent in parts of at most this length. */
  limit?: number
}

/** Makes a chat channel of any service. Its chats are `NAME:CHAT` and `NAME:group:CHAT`. Not for plugins. */
declare function channel(name: string, options: ChannelOptions): void

interface ReceivedMessage {
  /** A message with the id of one from the last 72 hours is dropped. */
  id: string | number
  chat: string | number
  sender: string | number
  text?: string
  /** An error unless the run began from a route under [webhooks] or from a schedule. Anyone else is a guest. */
  owner?: boolean
  group?: boolean
  mentioned?: boolean
}

/** Hands a person's message to a channel, when the run commits. Plugins, tools and guests' runs cannot call it. */
declare function receive(channel: string, message: ReceivedMessage): void

/** Adds a durable event. The same `key` replaces the pending one. */
declare function emit(type: string, data?: unknown, options?: { delay?: Duration; key?: string }): void
/** Drops the pending event that was emitted with this key. */
declare function cancel(key: string): void
/** Sends to the owner, or `to` a terminal, a channel or an event's chat. */
declare function send(text: string, options?: { to?: string }): void

/** A wait commits what the run has done so far, and frees its lane. It survives restarts and edits. */
declare function sleep(until: Duration | Date): Promise<void>
/** The first event since the run's own whose paths have those values, even one that has come already; null at the timeout. */
declare function waitFor(
  pattern: string | string[],
  options: { match?: Record<string, string | number | boolean | null>; timeout: Duration },
): Promise<AgentEvent | null>
/** The owner's answer, which is one of the choices if there are any; null at the timeout. */
declare function ask<const Choice extends string = string>(
  text: string,
  options?: { choices?: readonly Choice[]; timeout?: Duration; to?: string },
): Promise<Choice | null>

/** Durable JSON. Changes commit with the run, as do emit, cancel and send. */
interface State {
  get(key: string): any
  /** With `ttl`, the key is deleted after that time. */
  set(key: string, value: unknown, options?: { ttl?: Duration }): void
  delete(key: string): void
  keys(prefix?: string): string[]
}
declare const state: State

/** `await tools.server.name(args)` gives the structured result, else the text, parsed if it is JSON. A tool error throws. */
declare const tools: Record<string, Record<string, (args?: object) => Promise<any>>>

interface RunOptions {
  /** Reaches the model marked as data. */
  data?: unknown
  /** Globs of the only tools that the turn may use. It has none unless given. */
  tools?: string[]
  /** Globs of tools that need no approval. */
  allow?: string[]
  model?: string
  /** Keeps the history under this name. */
  session?: string
}

declare const agent: {
  /** With a JSON Schema, the answer is a value that fits it. */
  run(prompt: string, options: RunOptions & { schema: object }): Promise<any>
  run(prompt: string, options?: RunOptions): Promise<string>
  /** The standard turn, with all tools. The answer also goes to the event's chat, or else to the owner. */
  handle(event: AgentEvent | AgentEvent[], options?: { session?: string }): Promise<string>
}

/** Hooks guard every terminal and every route to a tool. They may read state, and have one second. */
type HookAnswer<Answer> = Answer | void | null | false
declare function hook(
  name: 'beforeTurn',
  fn: (turn: { text: string; terminal: string; owner: boolean; group: boolean; mentioned: boolean }) =>
    HookAnswer<{ skip?: boolean; reply?: string; tools?: string[]; model?: string; context?: string }>,
): void
declare function hook(
  name: 'beforeTool',
  fn: (call: { name: string; args: any; terminal: string; owner: boolean }) =>
    HookAnswer<{ deny?: string | boolean; ask?: string | boolean; args?: object }>,
): void
declare function hook(
  name: 'afterTool',
  fn: (call: { name: string; args: any; text: string }) => HookAnswer<{ text: string }>,
): void

/** `env` under [policy] in the config, or a plugin's `config`. */
declare var process: { env: Record<string, string | undefined> }

/** In the test file. Each test has empty state, and a clock that starts at `now`, or else on a Monday at 00:00. */
declare function test(name: string, fn: (t: Test) => unknown): void
declare function test(name: string, options: { now?: string }, fn: (t: Test) => unknown): void
/** In the test file: node:assert/strict. */
declare const assert: Record<'ok' | 'equal' | 'notEqual' | 'deepEqual' | 'match' | 'throws', (...args: any[]) => void>

interface Handled {
  status: 'pending' | 'waiting' | 'sleeping' | 'done' | 'failed' | 'dropped'
  result: any
  error: string | null
}

interface Test {
  /** Scripts a tool's result, until it is scripted again. `acts` marks it as not read-only. */
  tool(name: string, result?: unknown, options?: { acts?: boolean; fails?: boolean }): void
  /** Scripts the model's answer to one more turn. */
  model(answer: unknown): void
  /** Scripts the response for the URLs that match a glob. */
  fetch(url: string, body: unknown, options?: { status?: number }): void
  /** Delivers an event, and runs all that is due. */
  event(type: string, data?: unknown, options?: Pick<AgentEvent, 'headers' | 'query' | 'files'>): Handled
  /** Tells the watch handlers of a file that has settled. Nothing is on disk, so script the tool that reads it. */
  file(path: string, options?: { size?: number }): Handled
  /** Delivers a chat message or a /command, from the owner unless `guest`. */
  chat(text: string, options?: { guest?: boolean; group?: boolean; mentioned?: boolean }): Handled
  /** Moves the clock, running batches, delays, waits, retries and schedules on the way. */
  advance(duration: Duration): void
  /** Calls a scripted tool, or one under test, as the model would, through the hooks. A refusal throws. */
  call(name: string, args?: object, options?: { guest?: boolean }): string
  /** Answer the oldest open request. */
  approve(): void
  deny(): void
  /** Answers the oldest open question, or the one with that id. */
  answer(text: string): void
  answer(id: number, text: string): void
  sendsTo(terminal: string): string[]
  readonly state: State
  readonly sends: string[]
  /** Tool calls, and fetches under the name 'fetch' with {method, url, body}. */
  readonly calls: { name: string; args: any }[]
  /** What the model was asked. */
  readonly turns: string[]
  readonly approvals: { tool: string; args: any; reason?: string }[]
  /** The open ones. */
  readonly questions: { id: number; text: string; choices: string[] }[]
  /** The errors of handlers. Unless a test reads this, any of them fails it. */
  readonly failures: string[]
}
