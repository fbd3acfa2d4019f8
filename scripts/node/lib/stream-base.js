// What readable and writable streams share: their start, their failure and their end.
// The fields of _readableState and _writableState have Node's names, since packages read them.
const native = require('./native')
const EventEmitter = require('./events')
const { coded, abortError, outOfRange, wrongType } = require('./errors')
const { inherit } = require('./inherit')

/** @typedef {(error?: any, data?: any) => void} Done */

/** @param {Function} callback @param {unknown[]} args */
const nextTick = (callback, ...args) => native.nextTick(() => callback(...args))

/** @this {any} @param {object} [options] */
function Stream(options) {
  EventEmitter.call(this, options)
}

inherit(Stream, EventEmitter, {
  /** The pipe of a stream that only emits events. @param {any} target @param {{ end?: boolean }} [options] */
  pipe(target, options) {
    let ended = Boolean(target._isStdio) || options?.end === false
    const closing = (/** @type {string} */ method) => () => {
      if (!ended) target[method]?.()
      ended = true
      detach()
    }
    const failed = (/** @type {any} */ emitter) => (/** @type {unknown} */ error) => {
      detach()
      if (emitter.listenerCount('error') === 0) emitter.emit('error', error)
    }
    const detach = listen([
      [this, 'data', (/** @type {unknown} */ chunk) => target.writable && target.write(chunk) === false && this.pause?.()],
      [target, 'drain', () => this.readable && this.resume?.()],
      [this, 'end', closing('end')], [this, 'close', closing('destroy')], [target, 'close', () => detach()],
      [this, 'error', failed(this)], [target, 'error', failed(target)],
    ], 'prependListener')
    target.emit('pipe', this)
    return target
  },
})

/** @param {[emitter: any, event: string, listener: Function][]} all @returns {() => void} removes them again */
function listen(all, forErrors = 'on') {
  for (const [emitter, event, listener] of all) emitter[event === 'error' && emitter[forErrors] ? forErrors : 'on'](event, listener)
  return () => all.forEach(([emitter, event, listener]) => emitter.removeListener(event, listener))
}

const usualMarks = { bytes: 16384, objects: 16 }

/** @param {any} options @param {string} side "readable" or "writable" for a duplex stream, else "" */
function commonState(options, side) {
  const objectMode = Boolean(options?.objectMode || (side && options?.[side + 'ObjectMode']))
  const mark = options?.highWaterMark ?? (side ? options?.[side + 'HighWaterMark'] : undefined) ?? (objectMode ? usualMarks.objects : usualMarks.bytes)
  if (!Number.isInteger(mark) || mark < 0) throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', `The property 'options.highWaterMark' is invalid. Received ${mark}`)
  require('./bytes').encodingOf(options?.defaultEncoding)
  return {
    objectMode, highWaterMark: mark, length: 0, sync: true, ended: false, constructed: true, destroyed: false, closed: false, closeEmitted: false,
    errored: null, errorEmitted: false, emitClose: options?.emitClose !== false, autoDestroy: options?.autoDestroy !== false,
    defaultEncoding: options?.defaultEncoding ?? 'utf8',
  }
}

/** @param {any} stream @param {object} changes for both of its states */
function mark(stream, changes) {
  if (stream._readableState) Object.assign(stream._readableState, changes)
  if (stream._writableState) Object.assign(stream._writableState, changes)
}

/** @param {any} stream */
const stateOf = (stream) => stream._writableState ?? stream._readableState ?? {}

const constructed = Symbol('constructed')

/**
 * Takes the methods and the signal among the options, and runs _construct.
 * @param {any} stream @param {any} options @param {string[]} methods @param {() => void} ready
 */
function start(stream, options, methods, ready) {
  for (const name of [...methods, 'destroy', 'construct']) if (typeof options?.[name] === 'function') stream['_' + name] = options[name]
  Stream.call(stream, options)
  if (options?.signal) addAbortSignal(options.signal, stream)
  if (typeof stream._construct !== 'function') return
  mark(stream, { constructed: false })
  nextTick(() => callOnce(stream, (done) => stream._construct(done), (error) => nextTick(() => {
    mark(stream, { constructed: true })
    if (stream.destroyed) stream.emit(constructed, error)
    else if (error) fail(stream, error, true)
    else ready()
  })))
}

/** Runs a method that must call back once. What it throws counts as its error. @param {any} stream @param {(done: Done) => void} work @param {Done} then */
function callOnce(stream, work, then) {
  let called = false
  /** @type {Done} */
  const done = (error) => {
    if (called) return fail(stream, error ?? calledTwice())
    called = true
    then(error)
  }
  try {
    work(done)
  } catch (error) {
    done(error)
  }
}

const calledTwice = () => coded(Error, 'ERR_MULTIPLE_CALLBACK', 'Callback called multiple times')

/** @param {any} stream @param {unknown} error */
function recordError(stream, error) {
  for (const state of [stream._readableState, stream._writableState]) if (state && error) state.errored ??= error
}

/** @param {any} stream @param {unknown} error */
function emitError(stream, error) {
  if (stream._readableState?.errorEmitted || stream._writableState?.errorEmitted) return
  mark(stream, { errorEmitted: true })
  stream.emit('error', error)
}

/** Destroys the stream, or only emits the error if it is not to destroy itself. @param {any} stream @param {unknown} error */
function fail(stream, error, later = false) {
  if (stream._readableState?.destroyed || stream._writableState?.destroyed) return
  if (stateOf(stream).autoDestroy) return void stream.destroy(error)
  recordError(stream, error)
  if (later) nextTick(emitError, stream, error)
  else emitError(stream, error)
}

/** @param {any} stream @param {unknown} reason @param {Done} [callback] */
function close(stream, reason, callback) {
  callOnce(stream, (done) => stream._destroy(reason || null, done), (error) => {
    recordError(stream, error)
    mark(stream, { closed: true })
    callback?.(error)
    nextTick(() => {
      if (error) emitError(stream, error)
      mark(stream, { closeEmitted: true })
      if (stateOf(stream).emitClose) stream.emit('close')
    })
  })
}

/** @type {Record<string, any> & ThisType<any>} the members of every stream */
const lifecycle = {
  /** @param {unknown} [error] @param {Done} [callback] */
  destroy(error, callback) {
    if (this._readableState?.destroyed || this._writableState?.destroyed) {
      callback?.()
      return this
    }
    recordError(this, error)
    mark(this, { destroyed: true })
    if (stateOf(this).constructed) close(this, error, callback)
    else this.once(constructed, (/** @type {unknown} */ failure) => close(this, error ?? failure, callback))
    return this
  },
  /** @param {unknown} error @param {Done} done */
  _destroy: (error, done) => done(error),
  /** @param {unknown} error */
  [Symbol.for('nodejs.rejection')](error) {
    this.destroy(error)
  },
  get destroyed() {
    return Boolean(stateOf(this).destroyed)
  },
  set destroyed(destroyed) {
    mark(this, { destroyed })
  },
  get closed() {
    return Boolean(stateOf(this).closed)
  },
  get errored() {
    return stateOf(this).errored ?? null
  },
}

/** Makes getters such as readableEnded. @param {string} side @param {Record<string, string>} fields by the ends of their names */
function stateGetters(side, fields) {
  const getters = Object.defineProperties({}, Object.getOwnPropertyDescriptors(lifecycle))
  for (const [name, field] of Object.entries(fields)) {
    Object.defineProperty(getters, side + name, {
      configurable: true,
      get() {
        return this[`_${side}State`]?.[field]
      },
    })
  }
  return getters
}

/** @param {any} signal @param {any} stream */
function addAbortSignal(signal, stream) {
  if (typeof signal !== 'object' || !signal || !('aborted' in signal)) throw wrongType('signal', 'an instance of AbortSignal', signal)
  if (typeof stream?.destroy !== 'function') throw wrongType('stream', 'an instance of Stream', stream)
  const abort = () => stream.destroy(abortError(signal))
  if (signal.aborted) {
    abort()
  } else {
    signal.addEventListener('abort', abort)
    stream.once('close', () => signal.removeEventListener('abort', abort))
  }
  return stream
}

/** @param {boolean} objectMode */
const getDefaultHighWaterMark = (objectMode) => usualMarks[objectMode ? 'objects' : 'bytes']

/** @param {boolean} objectMode @param {number} value */
function setDefaultHighWaterMark(objectMode, value) {
  if (!Number.isInteger(value) || value < 0) throw outOfRange('value', 'an integer >= 0', value)
  usualMarks[objectMode ? 'objects' : 'bytes'] = value
}

/** @param {unknown} chunk */
const badChunk = (chunk) => wrongType('chunk', 'of type string or an instance of Buffer, TypedArray, or DataView', chunk)

/** @param {string} method */
const notImplemented = (method) => coded(Error, 'ERR_METHOD_NOT_IMPLEMENTED', `The ${method} method is not implemented`)

module.exports = {
  Stream, nextTick, listen, commonState, start, callOnce, calledTwice, recordError, fail, lifecycle, stateGetters, badChunk, notImplemented,
  addAbortSignal, getDefaultHighWaterMark, setDefaultHighWaterMark,
}
