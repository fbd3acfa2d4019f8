// Readable, Writable and Transform. They keep Node's order of data and events, but a writer is never asked to wait:
// the memory limit bounds what queues up.
const EventEmitter = require('./events')
const { bytesOf, output } = require('./bytes')
const { coded } = require('./errors')
const nextTick = require('./process').nextTick

/** @typedef {(error?: unknown, data?: unknown) => void} Done */
/** @typedef {Record<string, any>} Options */

/** @type {new () => InstanceType<typeof import('./events').Emitter>} */
const Emitter = /** @type {any} */ (EventEmitter)

/** One class has both sides, and each kind of stream switches on those that it has. */
class Stream extends Emitter {
  readable = false
  writable = false
  destroyed = false
  readableEnded = false
  writableEnded = false
  writableFinished = false
  /** @type {unknown} */
  errored = null
  /** @type {unknown[]} null marks the end */
  #chunks = []
  #flowing = false
  #asked = false
  #pumping = false
  /** @type {{ write(data: unknown): string, end(): string } | undefined} */
  #decoder
  /** @type {((done: Done) => void)[]} */
  #writes = []
  #options

  /** @param {Options} options @param {boolean} readable @param {boolean} writable */
  constructor(options, readable, writable) {
    super()
    Object.assign(this, { readable, writable })
    this.#options = options
    for (const name of ['read', 'write', 'final', 'transform', 'flush', 'destroy']) if (options[name]) Reflect.set(this, '_' + name, options[name])
    if (options.encoding) this.setEncoding(options.encoding)
    options.signal?.addEventListener('abort', () => this.destroy(require('./errors').abortError(options.signal)))
  }

  /** Calls the method that a subclass or an option supplies. @param {string} name @param {unknown[]} args */
  #hook(name, ...args) {
    const method = Object(this)['_' + name]
    try {
      method?.apply(this, args)
    } catch (error) {
      this.destroy(error)
    }
    return method !== undefined
  }

  /** @param {string} encoding */
  setEncoding(encoding) {
    this.#decoder = new (require('./string_decoder').StringDecoder)(encoding)
    return this
  }

  /** @param {unknown} chunk @param {string} [encoding] */
  push(chunk, encoding) {
    const asGiven = chunk === null || this.#options.objectMode || this.#options.readableObjectMode
    if (asGiven || chunk !== '') this.#chunks.push(asGiven ? chunk : output(bytesOf(chunk, encoding, 'chunk')))
    this.#asked = false
    this.#schedule()
    return chunk !== null && this.#chunks.length < 16
  }

  #schedule() {
    if (this.#pumping) return
    this.#pumping = true
    nextTick(() => {
      while (this.#flowing && this.readable && (this.#chunks.length > 0 || !this.#asked)) {
        const empty = this.#chunks.length === 0
        this.#asked ||= empty
        if (empty) this.#hook('read', 65536)
        else this.#deliver(this.#chunks.shift())
      }
      this.#pumping = false
    })
  }

  /** @param {unknown} chunk */
  #deliver(chunk) {
    const data = !this.#decoder ? chunk : (chunk === null ? this.#decoder.end() : this.#decoder.write(chunk)) || null
    if (data !== null) this.emit('data', data)
    if (chunk !== null) return
    Object.assign(this, { readable: false, readableEnded: true })
    this.emit('end')
    if (!this.writableEnded ? !this.writable : this.writableFinished) this.destroy()
  }

  /** @param {string | symbol} name @param {(...args: any[]) => unknown} listener */
  on(name, listener) {
    if (name === 'readable') throw require('./errors').unavailable("The event 'readable'", "listen for 'data', or use for await")
    if (name === 'data') this.resume()
    return super.on(name, listener)
  }

  resume() {
    this.#flowing = true
    this.#schedule()
    return this
  }

  pause() {
    this.#flowing = false
    return this
  }

  /** @param {any} target */
  pipe(target, { end = true } = {}) {
    this.on('data', (chunk) => target.write(chunk))
    if (end && !target.fd) this.once('end', () => target.end())
    return target
  }

  [Symbol.asyncIterator]() {
    return iterate(this, 'data', 'end', () => this.destroy())
  }

  async toArray() {
    const chunks = []
    for await (const chunk of this) chunks.push(chunk)
    return chunks
  }

  /** @param {(done: Done) => void} step */
  #enqueue(step) {
    const next = () =>
      this.#writes[0]((error) => {
        if (error) return void this.destroy(error)
        nextTick(() => this.#writes.shift() && this.#writes.length > 0 && !this.destroyed && next())
      })
    if (this.#writes.push(step) === 1) next()
  }

  /** @param {unknown} chunk @param {any[]} rest an encoding and a callback, each optional */
  write(chunk, ...rest) {
    if (!this.writable) return !this.destroy(coded(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end'))
    const callback = typeof rest.at(-1) === 'function' ? rest.pop() : undefined
    const asGiven = this.#options.objectMode || this.#options.writableObjectMode || this.#options.decodeStrings === false
    const data = asGiven ? chunk : output(bytesOf(chunk, rest[0], 'chunk'))
    this.#enqueue((done) => this.#pass('transform', 'write', [data, asGiven ? 'utf8' : 'buffer'], (error) => {
      if (callback) nextTick(callback, error)
      done(error)
    }))
    return true
  }

  /** Calls a Transform's method, or else a Writable's. @param {string} first @param {string} second @param {unknown[]} args @param {Done} done */
  #pass(first, second, args, done) {
    /** @type {Done} */
    const pushing = (error, data) => {
      if (data !== undefined && data !== null) this.push(data)
      done(error)
    }
    if (!this.#hook(first, ...args, pushing) && !this.#hook(second, ...args, done)) pushing(null, args[0])
  }

  /** @param {any[]} args a chunk, an encoding and a callback, each optional */
  end(...args) {
    if (typeof args.at(-1) === 'function') this.once('finish', args.pop())
    if (args[0] !== undefined && args[0] !== null) this.write(args[0], args[1])
    if (!this.writable) return this
    Object.assign(this, { writable: false, writableEnded: true })
    this.#enqueue((done) => this.#pass('flush', 'final', [], (error) => {
      if (error) return done(error)
      if (this.readable && !Reflect.get(this, '_read')) this.push(null)
      nextTick(() => {
        this.writableFinished = true
        this.emit('finish')
        if (!this.readable) this.destroy()
      })
    }))
    return this
  }

  /** @param {unknown} [error] */
  destroy(error) {
    if (this.destroyed) return this
    Object.assign(this, { destroyed: true, readable: false, writable: false, errored: error ?? null })
    /** @type {Done} */
    const close = (failure) => nextTick(() => {
      if (failure) this.emit('error', failure)
      this.emit('close')
    })
    if (!this.#hook('destroy', error ?? null, close)) close(error)
    return this
  }
}

/** Yields the value of each event of one name, until another. @param {any} emitter @param {string} each @param {string} last @param {() => void} stop */
function iterate(emitter, each, last, stop) {
  /** @type {(() => IteratorResult<unknown>)[]} */
  let waiting = []
  let taken = 0
  let wake = () => {}
  const add = (/** @type {(typeof waiting)[0]} */ step) => waiting.push(step) && wake()
  const finish = () => add(() => ({ value: undefined, done: true }))
  emitter.on(each, (/** @type {unknown} */ value) => add(() => ({ value, done: false }))).once(last, finish).once('close', finish)
  emitter.once('error', (/** @type {unknown} */ error) => add(() => { throw error }))
  const iterator = {
    async next() {
      if (taken === waiting.length) {
        ;[waiting, taken] = [[], 0]
        await new Promise((resolve) => (wake = () => resolve(undefined)))
      }
      return waiting[taken++]()
    },
    async return() {
      stop()
      return { value: undefined, done: true }
    },
    [Symbol.asyncIterator]: () => iterator,
  }
  return iterator
}

module.exports = { Stream, Emitter, iterate }
