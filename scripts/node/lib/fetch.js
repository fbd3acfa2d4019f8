const native = require('./native')
const { bytesOf, join } = require('./bytes')
const { refuseOptions, unavailable } = require('./errors')
const { Headers } = require('./headers')
const { URLSearchParams } = require('./search-params')
const { URL } = require('./url-class')

/** @typedef {InstanceType<typeof import('./event-target').AbortSignal>} Signal */
/** @typedef {{ method?: string, headers?: unknown, body?: unknown, redirect?: string, signal?: Signal | null }} RequestOptions */

/** @typedef {InstanceType<typeof import('./web-readable').ReadableStream>} Stream */

/** A message's bytes or stream, which is null once it has been taken. @type {(message: Message) => Uint8Array | Stream | null | undefined} */
let bodyOf
/** Takes a message's bytes, if it has any. Only those of a stream need waiting for. @type {(message: Message) => Uint8Array | Promise<Uint8Array> | undefined} */
let take

const streams = () => require('./web-readable')

/** @param {Stream} stream */
async function gather(stream) {
  const parts = []
  for await (const part of stream) parts.push(bytesOf(part))
  return join(parts)
}

/** @param {any} body @returns {[Uint8Array | Stream, string?]} the bytes and their content type */
function encodeBody(body) {
  if (typeof body === 'string') return [bytesOf(body), 'text/plain;charset=UTF-8']
  if (body instanceof Uint8Array) return [body]
  if (body instanceof URLSearchParams) return [bytesOf(String(body)), 'application/x-www-form-urlencoded;charset=UTF-8']
  if (ArrayBuffer.isView(body) || body instanceof ArrayBuffer) return [bytesOf(body)]
  if (body[Symbol.asyncIterator]) return [body instanceof streams().ReadableStream ? body : streams().ReadableStream.from(body)]
  const { Blob, FormData, multipart, partBytes } = require('./blob')
  if (body instanceof FormData) return encodeBody(multipart(body))
  return body instanceof Blob ? [partBytes(body), body.type] : encodeBody(String(body))
}

/** What Request and Response share. */
class Message {
  /** @type {Uint8Array | Stream | null | undefined} */
  #body

  static {
    bodyOf = (message) => message.#body
    take = (message) => {
      const body = message.#body
      if (message.bodyUsed) throw new TypeError('Body is unusable: Body has already been read')
      if (!(body instanceof Uint8Array)) return body ? gather(body) : undefined
      message.#body = null
      return body
    }
  }

  /** @param {unknown} body @param {unknown} headers */
  constructor(body, headers) {
    this.headers = new Headers(headers)
    if (body === undefined || body === null) return
    const [bytes, type] = encodeBody(body)
    if (type && !this.headers.has('content-type')) this.headers.set('content-type', type)
    this.#body = bytes
  }

  get bodyUsed() {
    const body = this.#body
    return body === null || (body !== undefined && !(body instanceof Uint8Array) && streams().isDisturbed(body))
  }

  get body() {
    const body = this.#body
    if (body instanceof Uint8Array || body === null) {
      const stream = (this.#body = streams().ReadableStream.from(body?.length ? [new Uint8Array(body)] : []))
      if (body === null) stream.getReader().read() // it has been read
    }
    return this.#body ?? null
  }

  /** @template T @param {(bytes: Uint8Array) => T} convert */
  async #read(convert) {
    const bytes = take(this) ?? new Uint8Array(0)
    return convert(bytes instanceof Promise ? await bytes : bytes)
  }

  text() {
    return this.#read((bytes) => {
      const text = native.decode(bytes, 'utf8')
      return text[0] === '\ufeff' ? text.slice(1) : text
    })
  }

  async json() {
    return JSON.parse(await this.text())
  }

  bytes() {
    return this.#read((bytes) => new Uint8Array(bytes))
  }

  arrayBuffer() {
    return this.#read((bytes) => new Uint8Array(bytes).buffer)
  }

  blob() {
    return this.#read((bytes) => new (require('./blob').Blob)([bytes], { type: this.headers.get('content-type') ?? '' }))
  }

  async formData() {
    throw unavailable('formData()', 'use new URLSearchParams(await response.text())')
  }

  clone() {
    if (this.bodyUsed) throw new TypeError('Body has already been consumed.')
    const twin = new Message(undefined, undefined)
    const body = this.#body
    ;[this.#body, twin.#body] = body && !(body instanceof Uint8Array) ? body.tee() : [body, body]
    return Object.assign(Object.setPrototypeOf(twin, Object.getPrototypeOf(this)), this, { headers: new Headers(this.headers) })
  }
}

class Request extends Message {
  /** @param {unknown} input @param {RequestOptions} [options] */
  constructor(input, options) {
    if (options) refuseOptions(options, 'fetch', 'dispatcher agent integrity referrer')
    else options = {}
    /** @type {RequestOptions & { url: string }} */
    const earlier = input instanceof Request ? { ...input, body: bodyOf(input) } : { url: String(input) }
    super(options.body ?? earlier.body, options.headers ?? earlier.headers)
    const url = URL.parse(earlier.url)
    if (!url) throw new TypeError(`Failed to parse URL from ${earlier.url}`)
    /** @type {string} */
    this.url = url.href
    /** @type {string} */
    this.method = (options.method ?? earlier.method ?? 'GET').toUpperCase()
    /** @type {string} */
    this.redirect = options.redirect ?? earlier.redirect ?? 'follow'
    /** @type {Signal | null | undefined} */
    this.signal = options.signal ?? earlier.signal
    if (bodyOf(this) && (this.method === 'GET' || this.method === 'HEAD')) throw new TypeError('Request with GET/HEAD method cannot have body.')
  }
}

class Response extends Message {
  url = ''
  redirected = false
  type = 'default'

  /** @param {unknown} [body] @param {{ status?: number, statusText?: string, headers?: unknown }} [options] */
  constructor(body, { status = 200, statusText = '', headers } = {}) {
    super(body, headers)
    this.status = status
    this.statusText = statusText
    this.ok = status >= 200 && status < 300
  }

  /** @param {unknown} value @param {{ headers?: unknown }} [options] */
  static json(value, options) {
    const headers = new Headers(options?.headers)
    if (!headers.has('content-type')) headers.set('content-type', 'application/json')
    return new Response(JSON.stringify(value), { ...options, headers })
  }

  /** @param {unknown} url @param {number} [status] */
  static redirect(url, status = 302) {
    if (![301, 302, 303, 307, 308].includes(status)) throw new RangeError(`Invalid status code ${status}`)
    return new Response(null, { status, headers: { location: new URL(String(url)).href } })
  }
}

/** @param {string} url */
function fromDataURL(url) {
  const [header, ...rest] = url.slice('data:'.length).split(',')
  const type = header.replace(';base64', '')
  const bytes = bytesOf(native.percentDecode(rest.join(',')), type === header ? 'utf8' : 'base64')
  return new Response(bytes, { statusText: 'OK', headers: { 'content-type': type || 'text/plain;charset=US-ASCII' } })
}

/** @param {unknown} input @param {RequestOptions} [options] */
async function fetch(input, options) {
  const request = new Request(input, options)
  const { method, url, redirect, signal } = request
  signal?.throwIfAborted()
  if (url.startsWith('data:')) return fromDataURL(url)
  // Made now, so that its stack holds the line that called. Node hides the reason in the cause; a model needs to see it.
  const failure = new TypeError('fetch failed')
  const taken = take(request)
  const body = taken instanceof Promise ? await taken : taken
  signal?.throwIfAborted()
  const call = native.callHostAbortably('fetch', method, url, { headers: [...request.headers], body: body ? native.decode(body, 'base64') : '', redirect })
  const answer = await new Promise((resolve, reject) => {
    call.then(resolve, (cause) => reject(Object.defineProperties(failure, { message: { value: `fetch failed: ${cause.message}` }, cause: { value: cause } })))
    signal?.addEventListener('abort', () => {
      native.abandon(call)
      reject(signal.reason)
    })
  })
  const bodiless = method === 'HEAD' || [204, 205, 304].includes(answer.status)
  const response = new Response(bodiless ? null : bytesOf(answer.body ?? '', 'base64'), answer)
  response.url = answer.url
  response.redirected = answer.redirected
  response.type = 'basic'
  return response
}

require('./inherit').tagTypes(Request, Response)

module.exports = { fetch, Request, Response }
