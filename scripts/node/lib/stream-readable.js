// stream.Readable. It asks its source for more only while less than highWaterMark is waiting.
const { Buffer } = require('./buffer')
const { bytesOf, output } = require('./bytes')
const { coded } = require('./errors')
const { inherit } = require('./inherit')
const { Stream, nextTick, listen, commonState, start, fail, stateGetters, badChunk, notImplemented } = require('./stream-base')

/** @param {any} stream @param {any} options @param {string} side */
function addReadableState(stream, options, side) {
  stream._readableState = Object.assign(commonState(options, side), {
    buffer: [], pipes: [], flowing: null, paused: null, endEmitted: false, reading: false, readingMore: false, needReadable: false, emittedReadable: false,
    readableListening: false, resumeScheduled: false, dataEmitted: false, decoder: null, encoding: null, awaited: new Set(),
  })
  if (options?.encoding) Readable.prototype.setEncoding.call(stream, options.encoding)
}

/** @param {any} stream */
const startReading = (stream) => stream._readableState.needReadable && readAhead(stream)

/** @this {any} @param {object} [options] @returns {any} */
function Readable(options) {
  if (!(this instanceof Readable)) return Reflect.construct(Readable, [options])
  addReadableState(this, options, '')
  start(this, options, ['read'], () => startReading(this))
}

/** @param {any} state @param {any} chunk */
const sizeOf = (state, chunk) => (state.objectMode ? 1 : chunk.length)

/** @param {any} stream @param {any} chunk @param {string | undefined} encoding @param {boolean} first */
function accept(stream, chunk, encoding, first) {
  const state = stream._readableState
  if (!state.objectMode && typeof chunk === 'string') {
    encoding ||= state.defaultEncoding
    if (encoding !== state.encoding) chunk = first && state.encoding ? Buffer.from(chunk, encoding).toString(state.encoding) : Buffer.from(chunk, encoding)
  } else if (!state.objectMode && chunk !== null && chunk !== undefined && !(chunk instanceof Buffer)) {
    if (!ArrayBuffer.isView(chunk)) return (fail(stream, badChunk(chunk)), false)
    chunk = output(bytesOf(chunk))
  }
  if (!first || chunk === null) state.reading = false
  if (chunk === null) {
    reachEnd(stream)
  } else if (!state.objectMode && !chunk?.length) {
    if (!first) readAhead(stream)
  } else if (first ? state.endEmitted : state.ended) {
    fail(stream, first ? coded(Error, 'ERR_STREAM_UNSHIFT_AFTER_END_EVENT', 'stream.unshift() after end event') : coded(Error, 'ERR_STREAM_PUSH_AFTER_EOF', 'stream.push() after EOF'))
  } else if (state.destroyed || state.errored) {
    return false
  } else {
    if (state.decoder && !first && typeof chunk !== 'string') chunk = state.decoder.write(chunk)
    if (sizeOf(state, chunk) > 0) add(stream, chunk, first)
    readAhead(stream)
  }
  return !state.ended && (state.length < state.highWaterMark || state.length === 0)
}

/** @param {any} stream @param {unknown} chunk @param {boolean} first */
function add(stream, chunk, first) {
  const state = stream._readableState
  if (state.flowing && state.length === 0 && !state.sync && stream.listenerCount('data') > 0) return emitData(stream, chunk)
  state.length += sizeOf(state, chunk)
  state.buffer[first ? 'unshift' : 'push'](chunk)
  if (state.needReadable) announceSoon(stream)
}

/** @param {any} stream @param {unknown} chunk */
function emitData(stream, chunk) {
  stream._readableState.awaited.clear()
  stream._readableState.dataEmitted = true
  stream.emit('data', chunk)
}

/** @param {any} stream */
function reachEnd(stream) {
  const state = stream._readableState
  if (state.ended) return
  const rest = state.decoder?.end()
  if (rest) {
    state.buffer.push(rest)
    state.length += sizeOf(state, rest)
  }
  state.ended = true
  if (state.sync) return announceSoon(stream)
  state.needReadable = false
  state.emittedReadable = true
  announce(stream)
}

/** @param {any} stream */
function announceSoon(stream) {
  const state = stream._readableState
  state.needReadable = false
  if (!state.emittedReadable) nextTick(announce, stream)
  state.emittedReadable = true
}

/** @param {any} stream */
function announce(stream) {
  const state = stream._readableState
  if (!state.destroyed && !state.errored && (state.length > 0 || state.ended)) {
    stream.emit('readable')
    state.emittedReadable = false
  }
  state.needReadable = !state.flowing && !state.ended && state.length <= state.highWaterMark
  flow(stream)
}

/** @param {any} stream */
function flow(stream) {
  while (stream._readableState.flowing && stream.read() !== null);
}

/** Fills the buffer up to its mark, on the next tick. @param {any} stream */
function readAhead(stream) {
  const state = stream._readableState
  if (state.readingMore || !state.constructed) return
  state.readingMore = true
  nextTick(() => {
    for (let before = -1; before !== state.length && !state.ended && !state.reading; ) {
      before = state.length
      if (before < state.highWaterMark || (state.flowing && before === 0)) stream.read(0)
    }
    state.readingMore = false
  })
}

/** How much a read of that size can have now. @param {any} state @param {number} wanted NaN for whatever there is */
function available(state, wanted) {
  if (wanted <= 0 || state.length === 0) return 0
  if (state.objectMode) return 1
  if (Number.isNaN(wanted)) return state.flowing ? state.buffer[0].length : state.length
  return wanted <= state.length ? wanted : state.ended ? state.length : 0
}

/** @param {any} state @param {number} size */
function take(state, size) {
  state.length -= size
  if (state.objectMode || state.buffer[0].length === size) return state.buffer.shift()
  let count = 0
  let covered = 0
  while (covered < size) covered += state.buffer[count++].length
  const parts = state.buffer.splice(0, count)
  if (covered > size) {
    const last = parts.pop()
    parts.push(last.slice(0, size - covered))
    state.buffer.unshift(last.slice(size - covered))
  }
  return parts.length === 1 ? parts[0] : state.decoder ? parts.join('') : Buffer.concat(parts)
}

/** @param {any} stream */
function endSoon(stream) {
  const state = stream._readableState
  if (state.endEmitted) return
  nextTick(() => {
    if (state.errored || state.closeEmitted || state.endEmitted || state.length > 0) return
    state.endEmitted = true
    stream.emit('end')
    const other = stream._writableState
    if (stream.writable && stream.allowHalfOpen === false) nextTick(() => stream.writable && stream.end())
    else if (state.autoDestroy && (!other || (other.autoDestroy && (other.finished || other.writable === false)))) stream.destroy()
  })
}

/** @param {any} stream */
function askSource(stream) {
  const state = stream._readableState
  state.reading = state.sync = true
  if (state.length === 0) state.needReadable = true
  try {
    stream._read(state.highWaterMark)
  } catch (error) {
    fail(stream, error)
  }
  state.sync = false
}

/** @param {any} stream */
function afterListenersChange(stream) {
  const state = stream._readableState
  state.readableListening = stream.listenerCount('readable') > 0
  if (state.resumeScheduled && state.paused === false) state.flowing = true
  else if (stream.listenerCount('data') > 0) stream.resume()
  else if (!state.readableListening) state.flowing = null
}

/** Writes a source's data to a target, and pauses while any of its targets is full. @param {any} source @param {any} target @param {boolean} ends */
function connect(source, target, ends) {
  const state = source._readableState
  let held = false
  const hold = () => {
    held = true
    if (state.pipes.includes(target)) state.awaited.add(target)
    source.pause()
  }
  const drained = () => {
    state.awaited.delete(target)
    if (held && state.awaited.size === 0 && source.listenerCount('data') > 0) source.resume()
  }
  const unpipe = () => source.unpipe(target)
  const ended = () => (ends ? target.end() : unpipe())
  /** @param {unknown} error */
  function failed(error) {
    unpipe()
    target.removeListener('error', failed)
    if (target.listenerCount('error') > 0) return
    if ((target._writableState ?? target._readableState)?.errorEmitted === false) fail(target, error)
    else target.emit('error', error)
  }
  /** @param {unknown} from @param {{ hasUnpiped: boolean }} [once] shared by the listeners, as a target may be piped twice */
  function unpiped(from, once) {
    if (from !== source || once?.hasUnpiped !== false) return
    once.hasUnpiped = true
    detach()
    target.removeListener('error', failed)
    if (state.awaited.has(target)) drained()
  }
  if (state.endEmitted) nextTick(ended)
  const detach = listen([
    [source, 'end', ended], [source, 'data', (/** @type {unknown} */ chunk) => target.write(chunk) === false && hold()],
    [target, 'drain', drained], [target, 'unpipe', unpiped], [target, 'close', unpipe], [target, 'finish', unpipe],
  ])
  target[target.prependListener ? 'prependListener' : 'on']('error', failed)
  target.emit('pipe', source)
  if (target.writableNeedDrain === true) hold()
  else if (!state.flowing) source.resume()
}

inherit(Readable, Stream, stateGetters('readable', {
  Ended: 'endEmitted', Length: 'length', HighWaterMark: 'highWaterMark', ObjectMode: 'objectMode', Encoding: 'encoding', Buffer: 'buffer', DidRead: 'dataEmitted',
}))

inherit(Readable, Stream, {
  _read() {
    throw notImplemented('_read()')
  },
  /** @param {unknown} chunk @param {string} [encoding] */
  push(chunk, encoding) {
    return accept(this, chunk, encoding, false)
  },
  /** @param {unknown} chunk @param {string} [encoding] */
  unshift(chunk, encoding) {
    return accept(this, chunk, encoding, true)
  },
  /** @param {any} [given] */
  read(given) {
    const state = this._readableState
    const wanted = Number.isInteger(given) ? given : parseInt(given)
    if (wanted > 2 ** 30) throw require('./errors').outOfRange('size', '<= 1GiB', wanted)
    if (wanted > state.highWaterMark) state.highWaterMark = 2 ** Math.ceil(Math.log2(wanted))
    if (wanted !== 0) state.emittedReadable = false
    if (wanted === 0 && state.needReadable && (state.ended || state.length >= (state.highWaterMark || 1))) {
      if (state.ended && state.length === 0) endSoon(this)
      else announceSoon(this)
      return null
    }
    let size = available(state, wanted)
    if (size === 0 && state.ended) {
      if (state.length === 0) endSoon(this)
      return null
    }
    const low = state.needReadable || state.length === 0 || state.length - size < state.highWaterMark
    if (low && !state.ended && !state.reading && !state.destroyed && !state.errored && state.constructed) {
      askSource(this)
      if (!state.reading) size = available(state, wanted)
    }
    const chunk = size > 0 ? take(state, size) : null
    if (size === 0) state.needReadable = state.length <= state.highWaterMark
    if (state.length === 0 && !state.ended) state.needReadable = true
    if (state.length === 0 && state.ended && wanted !== size) endSoon(this)
    if (chunk !== null && !state.errorEmitted && !state.closeEmitted) emitData(this, chunk)
    return chunk
  },
  /** @param {string} encoding */
  setEncoding(encoding) {
    const state = this._readableState
    state.decoder = new (require('./string_decoder').StringDecoder)(encoding)
    state.encoding = state.decoder.encoding
    const text = state.buffer.map((/** @type {unknown} */ chunk) => state.decoder.write(chunk)).join('')
    state.buffer = text ? [text] : []
    state.length = text.length
    return this
  },
  /** @param {string} event @param {Function} listener */
  on(event, listener) {
    Stream.prototype.on.call(this, event, listener)
    const state = this._readableState
    if (event === 'data') {
      state.readableListening = this.listenerCount('readable') > 0
      if (state.flowing !== false) this.resume()
    } else if (event === 'readable' && !state.endEmitted && !state.readableListening) {
      Object.assign(state, { readableListening: true, needReadable: true, flowing: false, emittedReadable: false })
      if (state.length > 0) announceSoon(this)
      else if (!state.reading) nextTick(() => this.read(0))
    }
    return this
  },
  /** @param {string} event @param {Function} listener */
  removeListener(event, listener) {
    Stream.prototype.removeListener.call(this, event, listener)
    if (event === 'readable') nextTick(afterListenersChange, this)
    return this
  },
  resume() {
    const state = this._readableState
    state.paused = false
    if (state.flowing) return this
    state.flowing = !state.readableListening
    if (state.resumeScheduled) return this
    state.resumeScheduled = true
    nextTick(() => {
      if (!state.reading) this.read(0)
      state.resumeScheduled = false
      this.emit('resume')
      flow(this)
      if (state.flowing && !state.reading) this.read(0)
    })
    return this
  },
  pause() {
    const state = this._readableState
    const changes = state.flowing !== false
    state.flowing = false
    if (changes) this.emit('pause')
    state.paused = true
    return this
  },
  isPaused() {
    return this._readableState.paused === true || this._readableState.flowing === false
  },
  /** @param {any} target @param {{ end?: boolean }} [options] */
  pipe(target, options) {
    this._readableState.pipes.push(target)
    connect(this, target, options?.end !== false && !target._isStdio)
    return target
  },
  /** @param {unknown} [target] */
  unpipe(target) {
    const { pipes } = this._readableState
    const at = pipes.indexOf(target)
    const removed = !target ? pipes.splice(0) : at < 0 ? [] : pipes.splice(at, 1)
    if (removed.length > 0 && pipes.length === 0) this.pause()
    for (const each of removed) each.emit('unpipe', this, { hasUnpiped: false })
    return this
  },
  /** Reads from a stream that only emits events. @param {any} old */
  wrap(old) {
    listen([
      [old, 'data', (/** @type {unknown} */ chunk) => this.push(chunk) || old.pause?.()], [old, 'end', () => this.push(null)],
      [old, 'error', (/** @type {unknown} */ error) => fail(this, error)], [old, 'close', () => this.destroy()],
    ])
    this._read = () => old.resume?.()
    return this
  },
  /** @param {object} [options] */
  iterator(options) {
    return require('./stream-iterate').iterate(this, options)
  },
  [Symbol.asyncIterator]() {
    return this.iterator()
  },
  get readable() {
    const state = this._readableState
    return Boolean(state) && state.readable !== false && !state.destroyed && !state.errorEmitted && !state.endEmitted
  },
  set readable(value) {
    if (this._readableState) this._readableState.readable = Boolean(value)
  },
  get readableAborted() {
    const state = this._readableState
    return state.readable !== false && Boolean(state.destroyed || state.errored) && !state.endEmitted
  },
  get readableFlowing() {
    return this._readableState.flowing
  },
  set readableFlowing(value) {
    this._readableState.flowing = value
  },
})

Object.assign(Readable.prototype, { addListener: Readable.prototype.on, off: Readable.prototype.removeListener })
for (const name of ['map', 'filter', 'flatMap', 'take', 'drop', 'toArray', 'forEach', 'reduce', 'some', 'every', 'find']) {
  Readable.prototype[name] = function (/** @type {unknown[]} */ ...args) {
    return require('./stream-iterate').operators[name](this, ...args)
  }
}
Readable.from = (/** @type {unknown} */ source, /** @type {object | undefined} */ options) => require('./stream-iterate').from(source, options)
Readable.fromWeb = (/** @type {any} */ web, /** @type {object | undefined} */ options) => Readable.from(web.values(), { objectMode: false, ...options })
Readable.toWeb = (/** @type {unknown} */ stream) => require('./web-readable').ReadableStream.from(stream)

module.exports = { Readable: /** @type {any} */ (Readable), addReadableState, startReading }
