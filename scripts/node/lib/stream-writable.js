// stream.Writable. write returns false once highWaterMark is waiting, and 'drain' says when to go on.
const { Buffer } = require('./buffer')
const { bytesOf, encodingOf, output } = require('./bytes')
const { coded } = require('./errors')
const { inherit } = require('./inherit')
const { Stream, nextTick, commonState, start, callOnce, calledTwice, recordError, fail, lifecycle, stateGetters, badChunk, notImplemented } = require('./stream-base')

/** @typedef {import('./stream-base').Done} Done */
/** @typedef {{ chunk: any, encoding: string, callback?: Done }} Write */

/** @param {any} stream @param {any} options @param {string} side */
function addWritableState(stream, options, side) {
  const state = Object.assign(commonState(options, side), {
    buffered: [], onFinish: [], decodeStrings: options?.decodeStrings !== false, corked: 0, pendingcb: 0,
    writing: false, bufferProcessing: false, needDrain: false, ending: false, finalCalled: false, prefinished: false, finished: false,
  })
  stream._writableState = state
}

/** @param {any} stream */
function startWriting(stream) {
  if (!stream._writableState.writing) writeBuffered(stream)
  finishIfDone(stream, false)
}

/** @this {any} @param {object} [options] @returns {any} */
function Writable(options) {
  if (!(this instanceof Writable)) return Reflect.construct(Writable, [options])
  addWritableState(this, options, '')
  start(this, options, ['write', 'writev', 'final'], () => startWriting(this))
}

/** @param {string} method */
const destroyed = (method) => coded(Error, 'ERR_STREAM_DESTROYED', `Cannot call ${method} after a stream was destroyed`)

/** @param {any} state @param {Write} write */
const sizeOf = (state, write) => (state.objectMode ? 1 : write.chunk.length)

/** @param {any} stream @param {any} chunk @param {any} encoding @param {Done} [callback] @returns {boolean | Error} */
function accept(stream, chunk, encoding, callback) {
  const state = stream._writableState
  if (encoding && encoding !== 'buffer') encodingOf(encoding)
  encoding ||= state.objectMode ? undefined : state.defaultEncoding
  if (chunk === null) throw coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream')
  if (!state.objectMode && (typeof chunk !== 'string' || state.decodeStrings)) {
    if (typeof chunk !== 'string' && !ArrayBuffer.isView(chunk)) throw badChunk(chunk)
    if (!(chunk instanceof Buffer)) chunk = output(bytesOf(chunk, encoding))
    encoding = 'buffer'
  }
  const refusal = state.ending ? coded(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end') : state.destroyed && destroyed('write')
  if (refusal) {
    if (callback) nextTick(callback, refusal)
    fail(stream, refusal, true)
    return refusal
  }
  const write = { chunk, encoding, callback }
  state.pendingcb++
  state.length += sizeOf(state, write)
  const room = state.length < state.highWaterMark
  if (!room) state.needDrain = true
  if (state.writing || state.corked || state.errored || !state.constructed) state.buffered.push(write)
  else send(stream, [write])
  return room && !state.errored && !state.destroyed
}

/** Hands writes to _write, or several to _writev. @param {any} stream @param {Write[]} writes */
function send(stream, writes) {
  const state = stream._writableState
  let called = false
  /** @type {Done} */
  const done = (error) => {
    if (called) return fail(stream, calledTwice())
    called = true
    const { sync } = state // which the next write changes
    state.writing = false
    for (const write of writes) state.length -= sizeOf(state, write)
    recordError(stream, error)
    if (!error) writeBuffered(stream)
    if (sync) nextTick(written, stream, writes, error)
    else written(stream, writes, error)
  }
  state.writing = state.sync = true
  if (writes.length > 1) stream._writev(writes, done)
  else stream._write(writes[0].chunk, writes[0].encoding, done)
  state.sync = false
}

/** @param {any} stream @param {Write[]} writes @param {unknown} error */
function written(stream, writes, error) {
  const state = stream._writableState
  if (!error && !state.ending && !state.destroyed && state.length === 0 && state.needDrain) {
    state.needDrain = false
    stream.emit('drain')
  }
  for (const { callback } of writes) {
    state.pendingcb--
    callback?.(error ?? null)
  }
  if (error || state.destroyed) abandonWrites(state)
  if (error) fail(stream, error)
  else finishIfDone(stream, false)
}

/** @param {any} state */
function abandonWrites(state) {
  if (state.writing) return
  for (const write of state.buffered.splice(0)) {
    state.length -= sizeOf(state, write)
    write.callback?.(state.errored ?? destroyed('write'))
  }
  for (const callback of state.onFinish.splice(0)) callback(state.errored ?? destroyed('end'))
}

/** @param {any} stream */
function writeBuffered(stream) {
  const state = stream._writableState
  if (state.corked || state.bufferProcessing || !state.constructed) return
  state.bufferProcessing = true
  while (state.buffered.length > 0 && !state.writing && !state.destroyed && !state.errored) send(stream, stream._writev ? state.buffered.splice(0) : [state.buffered.shift()])
  state.bufferProcessing = false
}

/** @param {any} state */
const isDone = (state) =>
  state.ending && state.constructed && state.length === 0 && state.buffered.length === 0 && !state.writing && !state.finished && !state.destroyed && !state.errored

/** @param {any} stream @param {boolean} later */
function finishIfDone(stream, later) {
  const state = stream._writableState
  if (!isDone(state)) return
  if (!state.prefinished && !state.finalCalled) runFinal(stream)
  if (state.pendingcb > 0) return
  state.pendingcb++
  if (later) nextTick(finish, stream)
  else finish(stream)
}

/** @param {any} stream */
function runFinal(stream) {
  const state = stream._writableState
  const prefinish = () => {
    state.prefinished = true
    stream.emit('prefinish')
  }
  if (typeof stream._final !== 'function') return prefinish()
  state.finalCalled = state.sync = true
  state.pendingcb++
  callOnce(stream, (done) => stream._final(done), (error) => {
    if (error) {
      for (const callback of state.onFinish.splice(0)) callback(error)
      fail(stream, error, state.sync)
    } else if (isDone(state)) {
      prefinish()
      nextTick(finish, stream)
    }
  })
  state.sync = false
}

/** @param {any} stream */
function finish(stream) {
  const state = stream._writableState
  state.pendingcb--
  if (!isDone(state)) return
  state.finished = true
  for (const callback of state.onFinish.splice(0)) callback(null)
  stream.emit('finish')
  const other = stream._readableState
  if (state.autoDestroy && (!other || (other.autoDestroy && (other.endEmitted || other.readable === false)))) stream.destroy()
}

inherit(Writable, Stream, stateGetters('writable', {
  Ended: 'ending', Finished: 'finished', Length: 'length', HighWaterMark: 'highWaterMark', ObjectMode: 'objectMode', Corked: 'corked', Buffer: 'buffered',
}))

inherit(Writable, Stream, {
  _writev: null,
  /** @param {unknown} chunk @param {string} encoding @param {Done} done */
  _write(chunk, encoding, done) {
    if (!this._writev) throw notImplemented('_write()')
    this._writev([{ chunk, encoding }], done)
  },
  /** @param {unknown} chunk @param {any} [encoding] @param {Done} [callback] */
  write(chunk, encoding, callback) {
    if (typeof encoding === 'function') [encoding, callback] = [undefined, encoding]
    return accept(this, chunk, encoding, typeof callback === 'function' ? callback : undefined) === true
  },
  /** @param {any[]} args a chunk, an encoding and a callback, each optional */
  end(...args) {
    const state = this._writableState
    const at = args.findIndex((arg) => typeof arg === 'function')
    const callback = at < 0 ? undefined : args.splice(at)[0]
    const outcome = args[0] !== undefined && args[0] !== null && accept(this, args[0], args[1])
    let error = outcome instanceof Error ? outcome : undefined
    while (state.corked) this.uncork()
    if (!error && !state.errored && !state.ending) {
      state.ending = true
      finishIfDone(this, true)
      state.ended = true
    } else if (state.finished) {
      error ??= coded(Error, 'ERR_STREAM_ALREADY_FINISHED', 'Cannot call end after a stream was finished')
    }
    if (state.destroyed) error ??= state.errored ?? destroyed('end')
    if (callback && error) nextTick(callback, error)
    else if (callback) state.onFinish.push(callback)
    return this
  },
  cork() {
    this._writableState.corked++
  },
  uncork() {
    const state = this._writableState
    if (state.corked > 0) state.corked--
    writeBuffered(this)
  },
  /** @param {string} encoding */
  setDefaultEncoding(encoding) {
    encodingOf(encoding)
    this._writableState.defaultEncoding = encoding.toLowerCase()
    return this
  },
  /** @param {unknown} [error] @param {Done} [callback] */
  destroy(error, callback) {
    const state = this._writableState
    if (!state.destroyed && state.buffered.length + state.onFinish.length > 0) nextTick(abandonWrites, state)
    return lifecycle.destroy.call(this, error, callback)
  },
  pipe() {
    fail(this, coded(Error, 'ERR_STREAM_CANNOT_PIPE', 'Cannot pipe, not readable'))
  },
  get writable() {
    const state = this._writableState
    return Boolean(state) && state.writable !== false && !state.destroyed && !state.errored && !state.ending
  },
  set writable(value) {
    if (this._writableState) this._writableState.writable = Boolean(value)
  },
  get writableNeedDrain() {
    const state = this._writableState
    return !state.destroyed && !state.ending && state.needDrain
  },
  get writableAborted() {
    const state = this._writableState
    return state.writable !== false && Boolean(state.destroyed || state.errored) && !state.finished
  },
})

// A Duplex has Readable for its parent, and is a Writable all the same.
Object.defineProperty(Writable, Symbol.hasInstance, {
  /** @this {Function} @param {any} value */
  value(value) {
    return Function.prototype[Symbol.hasInstance].call(this, value) || (this === Writable && value instanceof Stream && '_writableState' in value)
  },
})

/** @param {any} web @param {object} [options] */
Writable.fromWeb = function (web, options) {
  const writer = web.getWriter()
  const report = (/** @type {Promise<unknown>} */ work, /** @type {Done} */ done) => work.then(() => done(), done)
  return Reflect.construct(Writable, [{
    ...options,
    write: (/** @type {unknown} */ chunk, /** @type {string} */ _, /** @type {Done} */ done) => report(writer.write(chunk), done),
    final: (/** @type {Done} */ done) => report(writer.close(), done),
    destroy: (/** @type {unknown} */ error, /** @type {Done} */ done) => report(writer.abort(error), () => done(error)),
  }])
}

/** @param {any} stream */
Writable.toWeb = function (stream) {
  /** @param {(done: Done) => void} work */
  const promised = (work) => new Promise((resolve, reject) => work((error) => (error ? reject(error) : resolve(undefined))))
  return new (require('./web-writable').WritableStream)({
    start: (/** @type {any} */ controller) => void stream.on('error', (/** @type {unknown} */ error) => controller.error(error)),
    write: (/** @type {unknown} */ chunk) => promised((done) => stream.write(chunk, done)),
    close: () => promised((done) => stream.end(done)),
    abort: (/** @type {unknown} */ reason) => void stream.destroy(reason),
  })
}

module.exports = { Writable: /** @type {any} */ (Writable), addWritableState, startWriting }
