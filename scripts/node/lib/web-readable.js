// The web's ReadableStream. One of type "bytes" differs only in its mark, and in that its reader may bring a buffer.
const { bytesOf } = require('./bytes')
const { deferred, invalidState, Queue } = require('./web-queue')
const { tagTypes } = require('./inherit')

/** @typedef {ReturnType<typeof deferred>} Deferred */

/** The state behind a stream, its controller and its reader. */
class Source {
  /** @type {'readable' | 'closed' | 'errored'} */
  state = 'readable'
  /** @type {unknown} */
  reason
  /** @type {Deferred[]} */
  reads = []
  /** @type {Deferred | undefined} the promise "closed" of the reader that holds the lock */
  lock
  closing = false
  disturbed = false
  #busy = true
  #pullAgain = false
  #underlying
  #controller = new ReadableStreamDefaultController(this)

  /** @param {any} underlying @param {import('./web-queue').Strategy} [strategy] */
  constructor(underlying, strategy) {
    this.#underlying = underlying
    this.queue = underlying.type === 'bytes' ? new Queue({ ...strategy, size: (chunk) => chunk.byteLength }, 0) : new Queue(strategy, 1)
    this.#pullAgain = true
    this.#await(underlying.start?.(this.#controller))
  }

  /** @param {unknown} work */
  #await(work) {
    Promise.resolve(work).then(() => {
      this.#busy = false
      if (this.#pullAgain) this.pull()
    }, (error) => this.fail(error))
  }

  pull() {
    this.#pullAgain = this.state === 'readable' && !this.closing && (this.reads.length > 0 || this.queue.room > 0)
    if (this.#busy || !this.#pullAgain) return
    this.#busy = true
    this.#pullAgain = false
    this.#await((async () => this.#underlying.pull?.(this.#controller))())
  }

  /** @param {unknown} value */
  enqueue(value) {
    if (this.closing || this.state !== 'readable') throw invalidState('Controller is already closed')
    if (this.reads.length > 0) this.reads.shift()?.resolve({ value, done: false })
    else this.queue.add(value)
    this.pull()
  }

  /** Closes the stream if it is to be, and has been read. */
  settle() {
    if (!this.closing || this.queue.entries.length > 0 || this.state !== 'readable') return
    this.state = 'closed'
    this.lock?.resolve()
    for (const read of this.reads.splice(0)) read.resolve({ value: undefined, done: true })
  }

  /** @param {unknown} reason */
  fail(reason) {
    if (this.state !== 'readable') return
    Object.assign(this, { state: 'errored', reason })
    this.lock?.reject(reason)
    for (const read of this.reads.splice(0)) read.reject(reason)
  }

  /** @returns {Promise<{ value: any, done: boolean }>} */
  read() {
    this.disturbed = true
    if (this.state === 'errored') return Promise.reject(this.reason)
    if (this.state === 'closed') return Promise.resolve({ value: undefined, done: true })
    const read = deferred()
    if (this.queue.entries.length > 0) read.resolve({ value: this.queue.take().chunk, done: false })
    else this.reads.push(read)
    this.settle()
    this.pull()
    return read.promise
  }

  /** @param {unknown} reason */
  async cancel(reason) {
    this.disturbed = true
    if (this.state === 'errored') throw this.reason
    if (this.state === 'closed') return
    this.queue.entries.length = 0
    this.closing = true
    this.settle()
    await this.#underlying.cancel?.(reason)
  }
}

class ReadableStreamDefaultController {
  #source

  /** @param {Source} source */
  constructor(source) {
    this.#source = source
  }

  /** @returns {number | null} */
  get desiredSize() {
    const { state, queue } = this.#source
    return state === 'readable' ? queue.room : state === 'closed' ? 0 : null
  }

  get byobRequest() {
    return null
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk) {
    this.#source.enqueue(chunk)
  }

  close() {
    if (this.#source.closing || this.#source.state !== 'readable') throw invalidState('Controller is already closed')
    this.#source.closing = true
    this.#source.settle()
  }

  /** @param {unknown} [reason] */
  error(reason) {
    this.#source.fail(reason)
  }
}

/** @type {(stream: ReadableStream) => Source} */
let sourceOf

const released = () => invalidState('The reader is not attached to a stream')

class ReadableStreamDefaultReader {
  /** @type {Source | undefined} */
  #source
  #closed = deferred()

  /** @param {ReadableStream} stream */
  constructor(stream) {
    const source = (this.#source = sourceOf(stream))
    if (source.lock) throw invalidState('ReadableStream is locked')
    source.lock = this.#closed
    if (source.state === 'closed') this.#closed.resolve()
    if (source.state === 'errored') this.#closed.reject(source.reason)
  }

  get closed() {
    return this.#closed.promise
  }

  /** @param {ArrayBufferView} [view] where to put the bytes, for a reader of the mode "byob" */
  read(view) {
    const source = this.#source
    if (!source) return Promise.reject(released())
    if (!view) return source.read()
    return source.read().then(({ value, done }) => {
      const bytes = bytesOf(value ?? '')
      const size = Math.min(bytes.length, view.byteLength)
      bytesOf(view).set(bytes.subarray(0, size))
      if (size < bytes.length) {
        source.queue.add(bytes.subarray(size))
        source.queue.entries.unshift(...source.queue.entries.splice(-1))
        if (source.state === 'closed') source.state = 'readable'
      }
      return { value: Reflect.construct(view.constructor, [view.buffer, view.byteOffset, size / (Reflect.get(view, 'BYTES_PER_ELEMENT') ?? 1)]), done }
    })
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.#source?.cancel(reason) ?? Promise.reject(released())
  }

  releaseLock() {
    if (!this.#source) return
    const reason = released()
    for (const read of this.#source.reads.splice(0)) read.reject(reason)
    this.#closed.reject(reason)
    this.#closed = deferred()
    this.#closed.reject(reason)
    this.#source = this.#source.lock = undefined
  }
}

/** @typedef {{ preventClose?: boolean, preventAbort?: boolean, preventCancel?: boolean, signal?: any }} PipeOptions */

/** @param {ReadableStreamDefaultReader} reader @param {any} writer @param {PipeOptions} options */
async function pipe(reader, writer, { preventClose, preventAbort, preventCancel, signal }) {
  const over = deferred()
  let stopped = false
  /** @type {Promise<unknown> | undefined} */
  let lastWrite
  /** Ends the pipe, once what was read has been written. @param {() => unknown} action */
  function stop(action) {
    if (!stopped) over.resolve(Promise.resolve(lastWrite).then(action))
    stopped = true
  }
  /** @param {boolean} aborts @param {boolean} cancels */
  const failing = (aborts, cancels) => (/** @type {unknown} */ reason) => stop(async () => {
    await Promise.all([aborts && writer.abort(reason), cancels && reader.cancel(reason)])
    throw reason
  })
  const aborted = () => failing(!preventAbort, !preventCancel)(signal.reason)
  async function copy() {
    for (;;) {
      await writer.ready
      if (stopped) return
      const { value, done } = await reader.read()
      if (done) return stop(() => preventClose || writer.close())
      lastWrite = writer.write(value).catch(failing(false, !preventCancel))
    }
  }
  if (signal?.aborted) aborted()
  signal?.addEventListener('abort', aborted)
  reader.closed.catch(failing(!preventAbort, false))
  writer.closed.catch(failing(false, !preventCancel))
  copy().catch(() => {}) // the side that failed has rejected its "closed"
  try {
    await over.promise
  } finally {
    signal?.removeEventListener('abort', aborted)
    reader.releaseLock()
    writer.releaseLock()
  }
}

class ReadableStream {
  #source

  static {
    sourceOf = (stream) => stream.#source
  }

  /** @param {object} [underlying] @param {import('./web-queue').Strategy} [strategy] */
  constructor(underlying, strategy) {
    this.#source = new Source(underlying ?? {}, strategy)
  }

  /** @param {any} iterable */
  static from(iterable) {
    const items = (iterable[Symbol.asyncIterator] ?? iterable[Symbol.iterator]).call(iterable)
    /** @param {ReadableStreamDefaultController} controller */
    async function pull(controller) {
      const { value, done } = await items.next()
      if (done) controller.close()
      else controller.enqueue(await value)
    }
    return new ReadableStream({ pull, cancel: (/** @type {unknown} */ reason) => items.return?.(reason) }, { highWaterMark: 0 })
  }

  get locked() {
    return this.#source.lock !== undefined
  }

  getReader() {
    return new ReadableStreamDefaultReader(this)
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.locked ? Promise.reject(invalidState('ReadableStream is locked')) : this.#source.cancel(reason)
  }

  /** @param {any} target @param {PipeOptions} [options] */
  async pipeTo(target, options) {
    if (target.locked) throw invalidState('The WritableStream is locked')
    await pipe(this.getReader(), target.getWriter(), options ?? {})
  }

  /** @param {{ readable: ReadableStream, writable: any }} pair @param {PipeOptions} [options] */
  pipeThrough({ readable, writable }, options) {
    pipe(this.getReader(), writable.getWriter(), options ?? {}).catch(() => {}) // the failure reaches whoever reads
    return readable
  }

  tee() {
    const reader = this.getReader()
    /** @type {Set<ReadableStreamDefaultController>} */
    const open = new Set()
    /** @type {unknown[]} */
    const reasons = []
    /** @type {Promise<void> | undefined} */
    let reading
    const pull = () => (reading ??= reader.read().then(({ value, done }) => {
      reading = undefined
      for (const controller of open) {
        if (done) controller.close()
        else controller.enqueue(value)
      }
      if (done) open.clear()
    }))
    reader.closed.catch((reason) => open.forEach((controller) => controller.error(reason)))
    return [0, 1].map((side) => {
      /** @type {ReadableStreamDefaultController} */
      let own
      /** @param {unknown} reason */
      function cancel(reason) {
        reasons[side] = reason
        return open.delete(own) && open.size === 0 && reader.cancel(reasons)
      }
      return new ReadableStream({ start: (/** @type {typeof own} */ controller) => open.add((own = controller)), pull, cancel })
    })
  }

  /** @param {{ preventCancel?: boolean }} [options] */
  values(options) {
    const reader = this.getReader()
    return require('./async-iterator').asyncIterator(() => reader.read(), async () => {
      if (!options?.preventCancel && this.#source.state === 'readable') await reader.cancel()
      reader.releaseLock()
    })
  }

  [Symbol.asyncIterator]() {
    return this.values()
  }
}

tagTypes(ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController)

/** @param {ReadableStream} stream */
const isDisturbed = (stream) => sourceOf(stream).disturbed

module.exports = { ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController, isDisturbed }
