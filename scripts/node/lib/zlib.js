const native = require('./native')
const { bytesOf, output, withCallback } = require('./bytes')
const { coded, refuseOptions, withhold } = require('./errors')

/** @typedef {{ level?: number, dictionary?: Uint8Array, maxOutputLength?: number }} Options */

const tuning = 'windowBits memLevel strategy info flush finishFlush'

/** @param {ArrayBuffer} data @param {number} limit */
function within(data, limit) {
  if (data.byteLength > limit) throw coded(RangeError, 'ERR_BUFFER_TOO_LARGE', `Cannot create a Buffer larger than ${limit} bytes`)
  return output(data)
}

/** @param {string} format */
const packer = (format) => (/** @type {unknown} */ data, /** @type {Options} */ options = {}) => {
  refuseOptions(options, 'zlib', tuning)
  const { level = -1, dictionary = null, maxOutputLength = 2 ** 32 } = options
  return within(native.compress(format, bytesOf(data, undefined, 'buffer'), level, dictionary), maxOutputLength)
}

/** @param {string} [format] by default, the data's header tells */
const unpacker = (format) => (/** @type {unknown} */ data, /** @type {Options} */ options = {}) => {
  refuseOptions(options, 'zlib', tuning)
  const { dictionary = null, maxOutputLength = 2 ** 32 } = options
  const bytes = bytesOf(data, undefined, 'buffer')
  let unpacked
  try {
    unpacked = native.decompress(format ?? (bytes[0] === 0x1f ? 'gzip' : 'zlib'), bytes, maxOutputLength + 1, dictionary)
  } catch (error) {
    const cut = String(error).endsWith('end of file')
    throw Object.assign(/** @type {Error} */ (error), { errno: cut ? -5 : -3, code: cut ? 'Z_BUF_ERROR' : 'Z_DATA_ERROR' })
  }
  return within(unpacked, maxOutputLength)
}

/** @type {Record<string, unknown>} */
const zlib = {
  constants: { Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 },
  crc32: (/** @type {unknown} */ data, start = 0) => native.crc32(bytesOf(data), start),
}
for (const [name, work] of Object.entries({
  gzip: packer('gzip'), deflate: packer('zlib'), deflateRaw: packer('raw'),
  gunzip: unpacker('gzip'), inflate: unpacker('zlib'), inflateRaw: unpacker('raw'), unzip: unpacker(),
})) {
  zlib[name + 'Sync'] = work
  zlib[name] = withCallback(work)
  zlib['create' + name[0].toUpperCase() + name.slice(1)] = (/** @type {Options} */ options) =>
    Reflect.get(require('./stream'), 'wholeTransform')((/** @type {Uint8Array} */ whole) => work(whole, options))
}
withhold(zlib, 'zlib', 'brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync createBrotliCompress createBrotliDecompress', 'use gzip or deflate')

module.exports = zlib
