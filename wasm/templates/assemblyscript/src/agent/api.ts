// AssemblyScript cannot catch, so a failure of any of these ends the tool or handler with its message.

import { JSON } from 'json-as'
import { agentCall, configGet, free, give, httpRequest, httpStatusCode, logInfo, take } from './host'

/** Splits a JSON object into its members, each still as JSON. */
export function members(object: string): Map<string, JSON.Raw> {
  return JSON.parse<Map<string, JSON.Raw>>(object)
}

export function quote(text: string): string {
  return JSON.stringify<string>(text)
}

/** Makes any call of the agent's API, such as "state.keys" or "cancel". Each argument, and the result, is JSON. */
export function call(name: string, args: string[] = []): string {
  const answer = members(take(agentCall(give(`{"call":${quote(name)},"args":[${args.join(',')}]}`))))
  if (answer.has('error')) throw new Error(JSON.parse<string>(answer.get('error').data))
  return answer.get('result').data
}

/** Returns a value of the plugin's durable state, or the fallback if it is not set. */
export function getState<T>(key: string, fallback: T): T {
  const value = call('state.get', [quote(key)])
  return value == 'null' ? fallback : JSON.parse<T>(value)
}

/** Stores a value. Like emit, send and reply, it takes effect only if the tool or handler succeeds. */
export function setState<T>(key: string, value: T): void {
  call('state.set', [quote(key), JSON.stringify<T>(value)])
}

/** Is setState for a value that is deleted after a duration such as "1d". */
export function setStateFor<T>(key: string, value: T, ttl: string): void {
  call('state.set', [quote(key), JSON.stringify<T>(value), `{"ttl":${quote(ttl)}}`])
}

export function deleteState(key: string): void {
  call('state.delete', [quote(key)])
}

/** Adds the event plugin.NAME.type. */
export function emit<T>(type: string, data: T): void {
  call('emit', [quote(type), JSON.stringify<T>(data)])
}

/** Answers in the chat of the event that is being handled. */
export function reply(text: string): void {
  call('reply', [quote(text)])
}

/** Writes to the owner. It needs the send grant. */
export function send(text: string): void {
  call('send', [quote(text)])
}

/**
 * Waits for a duration such as "10m", or until a time such as "2030-01-07T09:00:00Z". A wait commits what its handler has
 * done so far. The handler starts from the top when it wakes, and its calls give what they gave before.
 */
export function sleep(duration: string): void {
  call('sleep', [quote(duration)])
}

/** Waits for the owner's answer, which is one of the choices if there are any, or '' at the timeout. It needs the send grant. */
export function askOwner(text: string, timeout: string, choices: string[] = []): string {
  const list = choices.length > 0 ? JSON.stringify<string[]>(choices) : 'null'
  const answer = call('ask', [quote(text), `{"timeout":${quote(timeout)},"choices":${list}}`])
  return answer == 'null' ? '' : JSON.parse<string>(answer)
}

/** Calls "server.tool". It needs the tools grant. */
export function callTool<A, R>(name: string, args: A): R {
  return JSON.parse<R>(call('tools.call', [quote(name), JSON.stringify<A>(args)]))
}

/** Runs a turn of the model, which gets data marked as data. It needs the model grant. */
export function ask<T>(prompt: string, data: T): string {
  return JSON.parse<string>(call('agent.run', [quote(prompt), `{"data":${JSON.stringify<T>(data)}}`]))
}

/** Returns a value of the plugin's config table, or ''. */
export function config(key: string): string {
  const handle = give(key)
  const value = take(configGet(handle))
  free(handle)
  return value
}

/** Writes to the agent's log. */
export function log(text: string): void {
  logInfo(give(text))
}

export class Response {
  constructor(public status: i32, public body: string) {}
}

/** Makes an HTTP request. It needs the hosts grant. */
export function fetch(method: string, url: string, headers: Map<string, string> = new Map<string, string>(), body: string = ''): Response {
  const request = `{"method":${quote(method)},"url":${quote(url)},"headers":${JSON.stringify(headers)}}`
  const text = take(httpRequest(give(request), give(body)))
  return new Response(httpStatusCode(), text)
}
