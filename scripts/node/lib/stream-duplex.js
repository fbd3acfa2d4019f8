// Duplex, Transform and PassThrough.
const { inherit } = require('./inherit')
const { start, notImplemented } = require('./stream-base')
const { Readable, addReadableState, startReading } = require('./stream-readable')
const { Writable, addWritableState, startWriting } = require('./stream-writable')

/** @typedef {import('./stream-base').Done} Done */

/** @this {any} @param {any} [options] @returns {any} */
function Duplex(options) {
  if (!(this instanceof Duplex)) return Reflect.construct(Duplex, [options])
  /** @type {any} */
  const stream = this
  addReadableState(stream, options, 'readable')
  addWritableState(stream, options, 'writable')
  start(stream, options, ['read', 'write', 'writev', 'final'], () => {
    startReading(stream)
    startWriting(stream)
  })
  stream.allowHalfOpen = options?.allowHalfOpen !== false
  if (options?.readable === false) Object.assign(stream._readableState, { readable: false, ended: true, endEmitted: true })
  if (options?.writable === false) Object.assign(stream._writableState, { writable: false, ending: true, ended: true, finished: true })
}

const { constructor: _constructor, pipe: _pipe, ...writing } = Object.getOwnPropertyDescriptors(Writable.prototype)
inherit(Duplex, Readable, Object.defineProperties({}, writing))
require('./errors').withhold(Duplex, 'Duplex', 'from fromWeb toWeb', 'use Readable and Writable, or pipeline')

/** Holds the callback of a write until the output has been read. */
const held = Symbol('held')

/** @this {any} @param {any} [options] @returns {any} */
function Transform(options) {
  if (!(this instanceof Transform)) return Reflect.construct(Transform, [options])
  /** @type {any} */
  const stream = this
  Duplex.call(stream, options)
  stream._readableState.sync = false
  for (const name of ['transform', 'flush']) if (typeof options?.[name] === 'function') stream['_' + name] = options[name]
  stream.on('prefinish', () => stream._final !== flush && flush.call(stream))
}

/** @this {any} @param {Done} [done] */
function flush(done = (error) => error && this.destroy(error)) {
  /** @type {Done} */
  const flushed = (error, data) => {
    if (error) return done(error)
    if (data !== undefined && data !== null) this.push(data)
    this.push(null)
    done()
  }
  if (typeof this._flush === 'function' && !this.destroyed) this._flush(flushed)
  else flushed()
}

inherit(Transform, Duplex, {
  _final: flush,
  _transform() {
    throw notImplemented('_transform()')
  },
  /** @param {unknown} chunk @param {string} encoding @param {Done} done */
  _write(chunk, encoding, done) {
    const output = this._readableState
    const before = output.length
    this._transform(chunk, encoding, (/** @type {unknown} */ error, /** @type {unknown} */ data) => {
      if (error) return done(error)
      if (data !== undefined && data !== null) this.push(data)
      if (this._writableState.ended || output.ended || output.length === before || output.length < output.highWaterMark) done()
      else this[held] = done
    })
  },
  _read() {
    const done = this[held]
    this[held] = undefined
    done?.()
  },
})

/** @this {any} @param {object} [options] @returns {any} */
function PassThrough(options) {
  if (!(this instanceof PassThrough)) return Reflect.construct(PassThrough, [options])
  Transform.call(this, options)
}

inherit(PassThrough, Transform, { _transform: (/** @type {unknown} */ chunk, /** @type {string} */ _, /** @type {Done} */ done) => done(null, chunk) })

/** @type {Record<'Duplex' | 'Transform' | 'PassThrough', any>} */
const types = { Duplex, Transform, PassThrough }
module.exports = types
