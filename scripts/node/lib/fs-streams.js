const { Readable, Writable } = require('./stream')
const { join, withCallback } = require('./bytes')
const { refuseOptions } = require('./errors')
const { operations } = require('./fs-files')

/** @param {any} options @returns {Record<string, any>} */
function optionsOf(options) {
  refuseOptions(options, 'a file stream', 'fd fs')
  return typeof options === 'string' ? { encoding: options } : (options ?? {})
}

/** @param {unknown} path @param {unknown} [options] */
function createReadStream(path, options) {
  const { encoding, signal, start = 0, end = Infinity, highWaterMark = 65536 } = optionsOf(options)
  const stream = new Readable({ encoding, signal })
  withCallback(operations.readFile)(path, (/** @type {unknown} */ error, /** @type {Uint8Array} */ whole) => {
    if (error) return stream.destroy(error)
    const wanted = whole.subarray(start, end + 1)
    stream.emit('open')
    for (let at = 0; at < wanted.length; at += highWaterMark) stream.push(wanted.subarray(at, at + highWaterMark))
    stream.push(null)
  })
  return Object.assign(stream, { path })
}

/** @param {unknown} path @param {unknown} [options] */
function createWriteStream(path, options) {
  const { flags = 'w', encoding, mode, signal, start } = optionsOf(options)
  refuseOptions({ start }, 'fs.createWriteStream', 'start')
  /** @type {Uint8Array[]} what was written since the last turn of the loop, to be saved in one call */
  const parts = []
  let flag = flags
  function save() {
    const options = { flag, mode }
    if (flag !== flags && parts.length === 0) return
    flag = 'a+'
    operations.writeFile(path, join(parts.splice(0)), options)
  }
  const saveSoon = () => require('./timers').setImmediate(() => withCallback(save)((/** @type {unknown} */ error) => error && stream.destroy(error)))
  /** @type {any} */
  const stream = new Writable({
    signal,
    decodeStrings: false,
    write(/** @type {unknown} */ chunk, /** @type {string} */ _, /** @type {Function} */ done) {
      if (parts.push(require('./bytes').bytesOf(chunk, encoding, 'chunk')) === 1) saveSoon()
      stream.bytesWritten += parts[parts.length - 1].length
      done()
    },
    final: withCallback(save),
  })
  saveSoon()
  return Object.assign(stream, { path, bytesWritten: 0, close: stream.end })
}

module.exports = { createReadStream, createWriteStream }
