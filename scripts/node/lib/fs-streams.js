// fs.ReadStream and fs.WriteStream. Each call of the host moves a whole file or an addition to it, so they make few.
const { join, output, withCallback } = require('./bytes')
const { refuseOptions } = require('./errors')
const { operations: descriptors } = require('./fs-descriptors')
const { inherit } = require('./inherit')
const { Readable } = require('./stream-readable')
const { Writable } = require('./stream-writable')

/** @typedef {import('./stream-base').Done} Done */

const own = Symbol('file')

/** @param {any} stream @param {Function} type @param {unknown} path @param {any} given @param {string} flags @param {object} [usual] */
function begin(stream, type, path, given, flags, usual) {
  refuseOptions(given, 'a file stream', 'fs')
  const options = typeof given === 'string' ? { encoding: given } : (given ?? {})
  const fd = options.fd?.fd ?? options.fd ?? null
  Object.assign(stream, { [own]: { ...options }, path: fd === null ? path : undefined, fd, flags: options.flags ?? flags, pending: fd === null })
  type.call(stream, { ...usual, ...options, autoDestroy: options.autoClose !== false, defaultEncoding: options.encoding })
}

/** @type {Record<string, any> & ThisType<any>} */
const shared = {
  /** @param {Done} done */
  _construct(done) {
    if (!this.pending) return done()
    withCallback(descriptors.open)(this.path, this.flags, this[own].mode, (/** @type {unknown} */ error, /** @type {number} */ fd) => {
      if (error) return done(error)
      Object.assign(this, { fd, pending: false })
      done()
      this.emit('open', fd)
      this.emit('ready')
    })
  },
  /** @param {unknown} error @param {Done} done */
  _destroy(error, done) {
    if (this.fd === null) return done(error)
    withCallback(descriptors.close)(this.fd, () => done(error))
    this.fd = null
  },
  /** @param {Done} [callback] */
  close(callback) {
    if (callback) require('./stream-pipeline').finished(this, callback)
    if (this.end) this.end()
    else this.destroy()
  },
}

/** @this {any} @param {unknown} path @param {unknown} [options] @returns {any} */
function ReadStream(path, options) {
  if (!(this instanceof ReadStream)) return Reflect.construct(ReadStream, [path, options])
  begin(Object.assign(this, { bytesRead: 0 }), Readable, path, options, 'r', { highWaterMark: 65536 })
}

inherit(ReadStream, Readable, {
  ...shared,
  /** @param {number} size */
  _read(size) {
    const { start, end = Infinity } = this[own]
    const buffer = new Uint8Array(Math.max(Math.min(size, end + 1 - (start ?? 0) - this.bytesRead), 0))
    const position = start === undefined ? null : start + this.bytesRead
    withCallback(descriptors.read)(this.fd, buffer, 0, buffer.length, position, (/** @type {unknown} */ error, /** @type {number} */ count) => {
      if (error) return this.destroy(error)
      this.bytesRead += count
      this.push(count > 0 ? output(buffer.subarray(0, count)) : null)
    })
  },
})

/** @this {any} @param {unknown} path @param {unknown} [options] @returns {any} */
function WriteStream(path, options) {
  if (!(this instanceof WriteStream)) return Reflect.construct(WriteStream, [path, options])
  begin(Object.assign(this, { bytesWritten: 0 }), Writable, path, options, 'w', { highWaterMark: 1 << 20 })
}

inherit(WriteStream, Writable, {
  ...shared,
  /** @param {{ chunk: Uint8Array }[]} writes @param {Done} done */
  _writev(writes, done) {
    const bytes = join(writes.map(({ chunk }) => chunk))
    const { start } = this[own]
    withCallback(descriptors.write)(this.fd, bytes, 0, bytes.length, start === undefined ? null : start + this.bytesWritten, (/** @type {unknown} */ error) => {
      if (!error) this.bytesWritten += bytes.length
      done(error)
    })
  },
})

module.exports = { ReadStream, WriteStream }
