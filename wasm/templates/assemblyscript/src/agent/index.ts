// Connects a plugin to mcp-agent: the registry of tools and handlers, and the functions that the host calls.

import { JSON } from 'json-as'
import { call, members, quote } from './api'
import { readInput, writeOutput } from './host'

export * from './api'

abstract class Tool {
  properties: string[] = []
  required: string[] = []
  changesNothing: bool = false

  constructor(public name: string, public description: string) {}

  /** Describes a field of the input to the model. The type is JSON Schema's: string, integer, number, boolean… */
  param(name: string, type: string, description: string, required: bool = true): Tool {
    this.properties.push(`${quote(name)}:{"type":${quote(type)},"description":${quote(description)}}`)
    if (required) this.required.push(quote(name))
    return this
  }

  /** Declares that the tool changes nothing. */
  readOnly(): Tool {
    this.changesNothing = true
    return this
  }

  describe(): string {
    const schema = `{"type":"object","properties":{${this.properties.join(',')}},"required":[${this.required.join(',')}]}`
    return `{"name":${quote(this.name)},"description":${quote(this.description)},"inputSchema":${schema},` +
      `"annotations":{"readOnlyHint":${this.changesNothing}}}`
  }

  abstract run(args: string): string
}

class TypedTool<In, Out> extends Tool {
  constructor(name: string, description: string, private body: (input: In) => Out) {
    super(name, description)
  }

  run(args: string): string {
    const output = this.body(JSON.parse<In>(args))
    return isString<Out>() ? changetype<string>(output) : JSON.stringify<Out>(output)
  }
}

/** Something that has happened, with data of the type T. */
export class Event<T> {
  type: string
  time: string
  data: T

  constructor(json: string) {
    const event = members(json)
    this.type = JSON.parse<string>(event.get('type').data)
    this.time = JSON.parse<string>(event.get('time').data)
    this.data = JSON.parse<T>(event.get('data').data)
  }
}

/**
 * Waits for the first event since the run's own whose paths have the values in match, a JSON object such as
 * `{"data.id":${quote(id)}}`. It gives null at the timeout.
 */
export function waitFor<T>(patterns: string[], match: string, timeout: string): Event<T> | null {
  const event = call('waitFor', [JSON.stringify<string[]>(patterns), `{"match":${match},"timeout":${quote(timeout)}}`])
  return event == 'null' ? null : new Event<T>(event)
}

/** A file that is new or changed. Its path starts at the agent folder. */
@json
export class File {
  path: string = ''
  size: i64 = 0
  modified: string = ''
}

abstract class Handler {
  constructor(public subscription: string) {}

  /** Sets how long a watched file must stay as it is, such as "10s". */
  settle(duration: string): void {
    this.subscription += `,"settle":${quote(duration)}`
  }

  /** Has the sender of a webhook wait for the result, at most for a time such as "3s". */
  respond(within: string): Handler {
    this.subscription += `,"respond":{"within":${quote(within)}}`
    return this
  }

  /** Has a run that fails tried again, first after a duration such as "10s", which then doubles. */
  retry(times: i32, backoff: string): Handler {
    this.subscription += `,"retry":{"times":${times},"backoff":${quote(backoff)}}`
    return this
  }

  /** Names a path into the event. Events with the same value there are handled in order, and the others in parallel. */
  key(path: string): void {
    this.subscription += `,"key":${quote(path)}`
  }

  abstract run(event: string): string
}

class EventHandler<T, R> extends Handler {
  constructor(subscription: string, private body: (event: Event<T>) => R) {
    super(subscription)
  }

  run(event: string): string {
    return JSON.stringify<R>(this.body(new Event<T>(event)))
  }
}

class Schedule extends Handler {
  constructor(schedule: string, private body: () => void) {
    super(`"every":${quote(schedule)}`)
  }

  run(_: string): string {
    this.body()
    return ''
  }
}

const tools: Tool[] = []
const handlers: Handler[] = []

/** Adds a tool. In is a @json class. An Out that is a string is the result's text, and any other is sent as JSON. */
export function tool<In, Out>(name: string, description: string, body: (input: In) => Out): Tool {
  return tools[tools.push(new TypedTool<In, Out>(name, description, body)) - 1]
}

/** Handles the events whose type matches a pattern, in which * matches anything. */
export function on<T, R>(pattern: string, body: (event: Event<T>) => R): Handler {
  return handlers[handlers.push(new EventHandler<T, R>(`"on":${quote(pattern)}`, body)) - 1]
}

/** Handles each new or changed file that matches a glob, such as "inbox/*.csv", and that the plugin may read. */
export function watch<R>(glob: string, body: (event: Event<File>) => R): Handler {
  return handlers[handlers.push(new EventHandler<File, R>(`"watch":${quote(glob)}`, body)) - 1]
}

/** Runs on a schedule: a cron line, or a duration such as "10m". */
export function every(schedule: string, body: () => void): Handler {
  return handlers[handlers.push(new Schedule(schedule, body)) - 1]
}

export function list_tools(): void {
  writeOutput(`{"tools":[${tools.map<string>((tool: Tool) => tool.describe()).join(',')}]}`)
}

/** Its input is the tool's name, a line break, and the arguments. */
export function run_tool(): void {
  const input = readInput()
  const name = input.substring(0, input.indexOf('\n'))
  for (let i = 0; i < tools.length; i++) {
    if (tools[i].name != name) continue
    writeOutput(tools[i].run(input.substring(name.length + 1)))
    return
  }
  throw new Error(`there is no tool ${name}`)
}

export function subscriptions(): void {
  writeOutput(`[${handlers.map<string>((handler: Handler) => `{${handler.subscription}}`).join(',')}]`)
}

export function on_event(): void {
  writeOutput(handlers[JSON.parse<i32>(call('handler'))].run(readInput()))
}
