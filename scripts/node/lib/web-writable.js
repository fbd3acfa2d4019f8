// The web's WritableStream.
const { deferred, invalidState, Queue } = require('./web-queue')
const { tagTypes } = require('./inherit')

/** The state behind a stream, its controller and its writer. */
class Sink {
  /** @type {'writable' | 'closed' | 'errored'} */
  state = 'writable'
  /** @type {unknown} */
  reason
  locked = false
  closing = false
  closed = deferred()
  /** @type {ReturnType<typeof deferred> | undefined} while the queue is full */
  full
  aborter = new (require('./event-target').AbortController)()
  #underlying
  #controller = new WritableStreamDefaultController(this)
  /** @type {Promise<unknown>} the last of the calls of the underlying sink, which never overlap */
  #last

  /** @param {any} underlying @param {import('./web-queue').Strategy} [strategy] */
  constructor(underlying, strategy) {
    this.#underlying = underlying
    this.queue = new Queue(strategy, 1)
    this.#measure()
    this.#last = Promise.resolve(underlying.start?.(this.#controller)).catch((error) => this.fail(error))
  }

  #measure() {
    if (this.queue.room <= 0 && !this.closing) {
      this.full ??= deferred()
    } else {
      this.full?.resolve()
      this.full = undefined
    }
  }

  /** @param {() => Promise<void>} work */
  #inTurn(work) {
    const done = this.#last.then(() => (this.state === 'errored' ? Promise.reject(this.reason) : work()))
    this.#last = done.catch((error) => this.fail(error))
    return done
  }

  #refusal() {
    if (this.state === 'errored') return Promise.reject(this.reason)
    return this.closing ? Promise.reject(invalidState('WritableStream is closed')) : undefined
  }

  /** @param {unknown} chunk */
  write(chunk) {
    const refusal = this.#refusal()
    if (refusal) return refusal
    this.queue.add(chunk)
    this.#measure()
    return this.#inTurn(async () => {
      await this.#underlying.write?.(chunk, this.#controller)
      this.queue.take()
      this.#measure()
    })
  }

  close() {
    const refusal = this.#refusal()
    if (refusal) return refusal
    this.closing = true
    this.#measure()
    return this.#inTurn(async () => {
      await this.#underlying.close?.()
      this.state = 'closed'
      this.closed.resolve()
    })
  }

  /** @param {unknown} reason */
  fail(reason) {
    if (this.state !== 'writable') return
    Object.assign(this, { state: 'errored', reason })
    this.full?.reject(reason)
    this.closed.reject(reason)
  }

  /** @param {unknown} reason */
  async abort(reason) {
    if (this.state !== 'writable') return
    this.aborter.abort(reason)
    this.fail(reason)
    await this.#last
    await this.#underlying.abort?.(reason)
  }
}

class WritableStreamDefaultController {
  #sink

  /** @param {Sink} sink */
  constructor(sink) {
    this.#sink = sink
  }

  get signal() {
    return this.#sink.aborter.signal
  }

  /** @param {unknown} [reason] */
  error(reason) {
    this.#sink.fail(reason)
  }
}

/** @type {(stream: WritableStream) => Sink} */
let sinkOf

const released = () => Promise.reject(invalidState('Writer is not bound to a WritableStream'))

class WritableStreamDefaultWriter {
  /** @type {Sink | undefined} */
  #sink

  /** @param {WritableStream} stream */
  constructor(stream) {
    if (stream.locked) throw invalidState('WritableStream is locked')
    this.#sink = Object.assign(sinkOf(stream), { locked: true })
  }

  get closed() {
    return this.#sink?.closed.promise ?? released()
  }

  get ready() {
    return this.#sink?.state === 'errored' || !this.#sink ? this.closed : (this.#sink.full?.promise ?? Promise.resolve())
  }

  get desiredSize() {
    return this.#sink?.state === 'writable' ? this.#sink.queue.room : this.#sink?.state === 'closed' ? 0 : null
  }

  /** @param {unknown} [chunk] */
  write(chunk) {
    return this.#sink?.write(chunk) ?? released()
  }

  close() {
    return this.#sink?.close() ?? released()
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    return this.#sink?.abort(reason) ?? released()
  }

  releaseLock() {
    if (this.#sink) this.#sink.locked = false
    this.#sink = undefined
  }
}

class WritableStream {
  #sink

  static {
    sinkOf = (stream) => stream.#sink
  }

  /** @param {object} [underlying] @param {import('./web-queue').Strategy} [strategy] */
  constructor(underlying, strategy) {
    this.#sink = new Sink(underlying ?? {}, strategy)
  }

  get locked() {
    return this.#sink.locked
  }

  getWriter() {
    return new WritableStreamDefaultWriter(this)
  }

  close() {
    return this.locked ? Promise.reject(invalidState('WritableStream is locked')) : this.#sink.close()
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    return this.locked ? Promise.reject(invalidState('WritableStream is locked')) : this.#sink.abort(reason)
  }
}

tagTypes(WritableStream, WritableStreamDefaultWriter, WritableStreamDefaultController)

module.exports = { WritableStream, WritableStreamDefaultWriter, WritableStreamDefaultController }
