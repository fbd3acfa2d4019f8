// zlib's classes.
const { output } = require('./bytes')
const { inherit } = require('./inherit')
const { Transform } = require('./stream-duplex')
const { Codec, constants } = require('./zlib-codec')

/** @typedef {import('./stream-base').Done} Done */

const run = Symbol('run')
/** @type {WeakMap<object, number>} the empty chunks that stand for a call of flush */
const flushes = new WeakMap()

/** @this {any} @param {string} format @param {boolean} packs @param {any} options */
function Zlib(format, packs, options) {
  const { flush = constants.Z_NO_FLUSH, finishFlush = constants.Z_FINISH, ...rest } = options ?? {}
  Transform.call(this, { ...rest, encoding: undefined, objectMode: false, writableObjectMode: false })
  const start = () => new Codec(format, packs, options)
  Object.assign(this, { [run]: { codec: start(), start, flush, finishFlush }, _handle: handleOf(this) })
  Object.assign(this, { _chunkSize: constants.Z_DEFAULT_CHUNK, _outBuffer: output(new Uint8Array(constants.Z_DEFAULT_CHUNK)), _outOffset: 0 })
}

/** Node's inner object, through which packages such as pngjs work synchronously. @param {any} stream */
function handleOf(stream) {
  /** @type {Uint8Array} */
  let waiting = new Uint8Array(0)
  return {
    close() {},
    /**
     * @param {number} flush @param {Uint8Array} input @param {number} from @param {number} size @param {Uint8Array} target @param {number} at @param {number} room
     * @returns {number[]} the input and the room that are left
     */
    writeSync(flush, input, from, size, target, at, room) {
      if (waiting.length === 0) waiting = stream[run].codec.process(input.subarray(from, from + size), flush)
      const piece = waiting.subarray(0, room)
      target.set(piece, at)
      waiting = waiting.subarray(room)
      return [0, room - piece.length]
    },
  }
}

/** @param {any} stream @param {() => Uint8Array} work @param {Done} done */
function pushResult(stream, work, done) {
  let result
  try {
    result = work()
  } catch (error) {
    return done(error)
  }
  for (let at = 0; at < result.length; at += constants.Z_DEFAULT_CHUNK) stream.push(result.subarray(at, at + constants.Z_DEFAULT_CHUNK))
  done()
}

inherit(Zlib, Transform, {
  /** Packages such as tar call this to work synchronously. @param {Uint8Array} chunk @param {number} flush */
  _processChunk(chunk, flush) {
    return require('./buffer').Buffer.concat([output(this[run].codec.process(chunk, flush))])
  },
  /** @param {Uint8Array} chunk @param {string} _ @param {Done} done */
  _transform(chunk, _, done) {
    pushResult(this, () => this[run].codec.process(chunk, flushes.get(chunk) ?? this[run].flush), done)
  },
  /** @param {Done} done */
  _flush(done) {
    pushResult(this, () => this[run].codec.process(new Uint8Array(0), this[run].finishFlush, true), done)
  },
  /** @param {any} [kind] @param {Done} [callback] */
  flush(kind = constants.Z_FULL_FLUSH, callback) {
    if (typeof kind === 'function') [kind, callback] = [constants.Z_FULL_FLUSH, kind]
    if (this.writableEnded) return void (callback && require('./stream-pipeline').finished(this, callback))
    const marker = output(new Uint8Array(0))
    flushes.set(marker, kind)
    this.write(marker, callback)
  },
  get bytesWritten() {
    return this[run].codec.taken
  },
  reset() {
    this[run].codec = this[run].start()
  },
  /** @param {Done} [callback] */
  close(callback) {
    if (callback) this.once('close', callback)
    this.destroy()
  },
})
require('./errors').withhold(Zlib.prototype, 'zlib', 'params', 'set the level when you make the stream')

/** @param {string} name @param {string} format @param {boolean} packs @returns {any} */
function streamType(name, format, packs) {
  /** @this {any} @param {object} [options] @returns {any} */
  function type(options) {
    if (!(this instanceof type)) return Reflect.construct(type, [options])
    Zlib.call(this, format, packs, options)
  }
  return inherit(Object.defineProperty(type, 'name', { value: name }), Zlib, {})
}

module.exports = { streamType }
