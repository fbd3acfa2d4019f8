const native = require('./native')
const { bytesOf, output, withCallback } = require('./bytes')
const { withhold } = require('./errors')
const { Codec, constants } = require('./zlib-codec')

/** @type {Record<string, any>} */
const zlib = { ...constants, constants, crc32: (/** @type {unknown} */ data, start = 0) => native.crc32(bytesOf(data), start) }

for (const [name, format] of Object.entries({ gzip: 'gzip', deflate: 'zlib', deflateRaw: 'raw', gunzip: 'gzip', inflate: 'zlib', inflateRaw: 'raw', unzip: 'any' })) {
  const packs = name === 'gzip' || name.startsWith('deflate')
  const title = name[0].toUpperCase() + name.slice(1)
  /** @param {unknown} data @param {import('./zlib-codec').Options} [options] */
  function work(data, options) {
    const input = bytesOf(data, undefined, 'buffer')
    return output(new Codec(format, packs, options).process(input, options?.finishFlush ?? constants.Z_FINISH, true))
  }
  /** @type {any} */
  let type
  Object.defineProperty(zlib, title, { get: () => (type ??= require('./zlib-streams').streamType(title, format, packs)), enumerable: true, configurable: true })
  Object.assign(zlib, { [name + 'Sync']: work, [name]: withCallback(work), ['create' + title]: (/** @type {object} */ options) => new zlib[title](options) })
}
withhold(
  zlib,
  'zlib',
  'BrotliCompress BrotliDecompress brotliCompress brotliCompressSync brotliDecompress brotliDecompressSync createBrotliCompress createBrotliDecompress',
  'use gzip or deflate',
)

module.exports = zlib
