// http and https, as clients. A request is sent whole once it has ended, as a fetch that follows no redirect.
const native = require('./native')
const { bytesOf, join } = require('./bytes')
const { coded, refuseOptions, unavailable, withhold, abortError } = require('./errors')
const EventEmitter = require('./events')
const { inherit } = require('./inherit')
const { nextTick } = require('./stream-base')
const { Readable } = require('./stream-readable')
const { Writable } = require('./stream-writable')

/** @typedef {import('./stream-base').Done} Done */

/** Of these headers a response keeps the first, and does not join them. */
const single = 'age authorization content-length content-type etag expires from host last-modified location referer retry-after server user-agent'.split(' ')
/** The agent sets these itself. */
const ofConnection = ['host', 'connection', 'content-length', 'transfer-encoding', 'expect']
const tlsOptions = 'ca cert key pfx secureContext'

/** @param {any} name */
function validateHeaderName(name) {
  if (typeof name !== 'string' || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `Header name must be a valid HTTP token ["${name}"]`)
}

/** @param {string} name @param {unknown} value */
function validateHeaderValue(name, value) {
  if (value === undefined) throw coded(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`)
  if (/[^\t -~\x80-\xff]/.test(String(value))) throw coded(TypeError, 'ERR_INVALID_CHAR', `Invalid character in header content ["${name}"]`)
}

/** Connections are the host's, so an agent only holds options. @this {any} @param {object} [options] @returns {any} */
function Agent(options) {
  if (!(this instanceof Agent)) return Reflect.construct(Agent, [options])
  Object.assign(this, { options: { ...options }, keepAlive: Object(options).keepAlive ?? false, maxSockets: Infinity, sockets: {}, freeSockets: {}, requests: {} })
}

inherit(Agent, EventEmitter, { destroy() {} })

/** What a request shows as its socket: something to listen on. @param {any} request */
function socketOf(request) {
  const socket = Object.assign(new (/** @type {any} */ (EventEmitter))(), { connecting: false, writable: true, readable: true, destroyed: false, encrypted: request.protocol === 'https:' })
  for (const name of ['setKeepAlive', 'setNoDelay', 'ref', 'unref']) socket[name] = () => socket
  socket.setTimeout = (/** @type {number} */ delay, /** @type {Function} */ callback) => (request.setTimeout(delay, callback), socket)
  socket.destroy = (/** @type {unknown} */ error) => (request.destroy(error), socket)
  return socket
}

/** @this {any} @param {unknown} socket */
function IncomingMessage(socket) {
  Readable.call(this)
  Object.assign(this, { socket, connection: socket, httpVersion: '1.1', httpVersionMajor: 1, httpVersionMinor: 1, complete: false, aborted: false, url: '', method: null })
  Object.assign(this, { headers: {}, rawHeaders: [], trailers: {}, rawTrailers: [] })
}

inherit(IncomingMessage, Readable, {
  _read() {},
  // The body has arrived, so nothing can time out.
  setTimeout() {
    return this
  },
})

/** @param {any} request @param {{ status: number, statusText: string, headers: [string, string][], body: string | null }} answer */
function respond(request, answer) {
  const response = Object.assign(Reflect.construct(IncomingMessage, [request.socket]), { statusCode: answer.status, statusMessage: answer.statusText, req: request })
  const { headers } = response
  for (const [name, value] of answer.headers) {
    response.rawHeaders.push(name, value)
    if (name === 'set-cookie') (headers[name] ??= []).push(value)
    else if (!Object.hasOwn(headers, name)) headers[name] = value
    else if (!single.includes(name)) headers[name] += ', ' + value
  }
  request.res = response
  response.once('close', () => request.destroy())
  if (!request.emit('response', response)) response.resume()
  response.complete = true
  if (answer.body) response.push(answer.body, 'base64')
  response.push(null)
}

/** Refuses what would otherwise be ignored, and send the request another way than was meant. @param {any} options */
function checkOptions(options) {
  refuseOptions(options, 'http', 'socketPath localAddress')
  for (const given of options.protocol === 'https:' ? [options, options.agent?.options] : []) {
    const usualCheck = Reflect.get(require('./missing').missingModule('tls'), 'checkServerIdentity')
    refuseOptions(given, 'https', tlsOptions + (given?.checkServerIdentity === usualCheck ? '' : ' checkServerIdentity'))
    if (given?.rejectUnauthorized === false) throw unavailable('rejectUnauthorized: false', "the server needs a certificate that the agent's machine trusts")
  }
  if (options.createConnection || options.agent?.connect || options.agent?.proxy) {
    throw unavailable('A connection of your own, as to a proxy,', "the owner sets HTTPS_PROXY in the agent's environment")
  }
  if (/[^!-\xff]/.test(options.path ?? '')) throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters')
  if (options.path && options.path[0] !== '/') throw unavailable('A path that does not start with /, as for a proxy,', "the owner sets HTTP_PROXY in the agent's environment")
}

const own = Symbol('request')

/** @this {any} @param {any} options @param {Function} [callback] */
function ClientRequest(options, callback) {
  checkOptions(options)
  Writable.call(this, { autoDestroy: false, highWaterMark: 2 ** 30 })
  const { protocol = 'http:', path, headers, auth, signal, timeout = options.agent?.options?.timeout } = options
  const host = options.hostname || options.host || 'localhost'
  const port = Number(options.port || options.defaultPort || 0)
  const authority = (native.ipVersion(host) === 6 ? `[${host}]` : host) + (port && port !== (protocol === 'https:' ? 443 : 80) ? ':' + port : '')
  if (/[/?#@\\]/.test(authority)) throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', `The host '${host}' is invalid`)
  this[own] = { headers: new Map(), parts: [], authority }
  Object.assign(this, { protocol, host, path: path || '/', method: (options.method || 'GET').toUpperCase(), agent: options.agent, aborted: false, headersSent: false, reusedSocket: false })
  this.socket = this.connection = socketOf(this)
  if (Array.isArray(headers)) for (let all = headers.flat(), i = 0; i < all.length; i += 2) this.appendHeader(all[i], all[i + 1])
  else for (const [name, value] of Object.entries(headers ?? {})) this.setHeader(name, value)
  if (!this.hasHeader('host')) this.setHeader('Host', authority)
  if (auth && !this.hasHeader('authorization')) this.setHeader('Authorization', 'Basic ' + native.decode(bytesOf(auth), 'base64'))
  if (callback) this.once('response', callback)
  if (timeout) this.setTimeout(timeout)
  if (signal?.aborted) this.destroy(abortError(signal))
  signal?.addEventListener('abort', () => this.destroy(abortError(signal)))
  nextTick(() => this.destroyed || this.emit('socket', this.socket))
  if (this.getHeader('expect') === '100-continue') nextTick(() => this.emit('continue'))
}

/** @param {any} request */
function send(request) {
  const state = request[own]
  const host = String(request.getHeader('host') ?? state.authority)
  if (host.replace(/:(80|443)$/, '').toLowerCase() !== state.authority.toLowerCase()) throw unavailable(`The header Host: ${host}, for ${state.authority},`, 'send the request to that host')
  const headers = [...state.headers].flatMap(([key, { value }]) => (ofConnection.includes(key) ? [] : [value].flat().map((each) => [key, String(each)])))
  const url = `${request.protocol}//${state.authority}${request.path}`
  state.call = native.callHostAbortably('fetch', request.method, url, { headers, body: native.decode(join(state.parts), 'base64'), redirect: 'manual' })
  /** What a listener throws must be uncaught, and not a rejection. @param {(outcome: any) => void} then */
  const settled = (then) => (/** @type {unknown} */ outcome) => nextTick(() => {
    state.timer?.close()
    state.answered = true
    if (!request.destroyed) then(outcome)
  })
  state.call.then(settled((answer) => respond(request, answer)), settled((error) => request.destroy(error)))
}

inherit(ClientRequest, Writable, {
  /** @param {string} name @param {unknown} value */
  setHeader(name, value) {
    if (this.headersSent) throw coded(Error, 'ERR_HTTP_HEADERS_SENT', 'Cannot set headers after they are sent to the client')
    validateHeaderName(name)
    validateHeaderValue(name, value)
    this[own].headers.set(name.toLowerCase(), { name, value })
    return this
  },
  /** @param {string} name @param {unknown} value */
  appendHeader(name, value) {
    return this.setHeader(name, this.hasHeader(name) ? [this.getHeader(name), value].flat() : value)
  },
  /** @param {string} name */
  getHeader(name) {
    return this[own].headers.get(name.toLowerCase())?.value
  },
  /** @param {string} name */
  hasHeader(name) {
    return this[own].headers.has(name.toLowerCase())
  },
  /** @param {string} name */
  removeHeader(name) {
    this[own].headers.delete(name.toLowerCase())
  },
  getHeaderNames() {
    return [...this[own].headers.keys()]
  },
  getRawHeaderNames() {
    return [...this[own].headers.values()].map(({ name }) => name)
  },
  getHeaders() {
    return Object.setPrototypeOf(Object.fromEntries([...this[own].headers].map(([key, { value }]) => [key, value])), null)
  },
  /** @param {number} delay @param {Function} [callback] */
  setTimeout(delay, callback) {
    if (callback) this.once('timeout', callback)
    this[own].timer?.close()
    const expire = () => {
      this.socket.emit('timeout')
      this.emit('timeout')
    }
    if (delay > 0 && !this[own].answered) this[own].timer = require('./timers').setTimeout(expire, delay).unref()
    return this
  },
  // These tune a connection, which is the host's.
  setNoDelay() {},
  setSocketKeepAlive() {},
  flushHeaders() {},
  abort() {
    if (!this.aborted) nextTick(() => this.emit('abort'))
    this.aborted = true
    this.destroy()
  },
  /** @param {Uint8Array} chunk @param {string} _ @param {Done} done */
  _write(chunk, _, done) {
    this.headersSent = true
    this[own].parts.push(new Uint8Array(chunk))
    done()
  },
  /** @param {Done} done */
  _final(done) {
    this.headersSent = true
    send(this)
    done()
  },
  /** @param {unknown} error @param {Done} done */
  _destroy(error, done) {
    const { call, timer, answered } = this[own]
    timer?.close()
    if (call && !answered) native.abandon(call)
    this.res?.destroy()
    done(error ?? (this.res || (this.aborted && !call) ? null : coded(Error, 'ECONNRESET', 'socket hang up')))
  },
  get finished() {
    return this.writableEnded
  },
})

/** @param {string} protocol */
function clientFor(protocol) {
  /** @param {any[]} args an address, options and a callback, each optional */
  function request(...args) {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined
    const { URL, urlToHttpOptions } = require('./url')
    const address = typeof args[0] === 'string' || args[0] instanceof URL ? urlToHttpOptions(new URL(args.shift())) : undefined
    const options = { ...address, ...args[0] }
    if ((options.protocol ||= protocol) !== protocol) throw coded(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${options.protocol}" not supported. Expected "${protocol}"`)
    return Reflect.construct(ClientRequest, [options, callback])
  }
  const client = { request, get: (/** @type {unknown[]} */ ...args) => request(...args).end(), Agent, globalAgent: Reflect.construct(Agent, []) }
  withhold(client, protocol.slice(0, -1), 'createServer Server ServerResponse OutgoingMessage', 'a script cannot listen; the policy can take a webhook')
  if (protocol === 'https:') return client
  const METHODS = ('ACL BIND CHECKOUT CONNECT COPY DELETE GET HEAD LINK LOCK M-SEARCH MERGE MKACTIVITY MKCALENDAR MKCOL MOVE NOTIFY OPTIONS PATCH POST ' +
    'PROPFIND PROPPATCH PURGE PUT QUERY REBIND REPORT SEARCH SOURCE SUBSCRIBE TRACE UNBIND UNLINK UNLOCK UNSUBSCRIBE').split(' ')
  return Object.assign(client, { ClientRequest, IncomingMessage, METHODS, STATUS_CODES: JSON.parse(native.statusTexts()), maxHeaderSize: 16384, validateHeaderName, validateHeaderValue })
}

module.exports = { clientFor }
