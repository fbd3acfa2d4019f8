// One run of compression or decompression, for zlib and for the web's streams.
const native = require('./native')
const { bytesOf } = require('./bytes')
const { coded, outOfRange, refuseOptions, unavailable } = require('./errors')

const constants = {
  Z_NO_FLUSH: 0, Z_PARTIAL_FLUSH: 1, Z_SYNC_FLUSH: 2, Z_FULL_FLUSH: 3, Z_FINISH: 4, Z_BLOCK: 5,
  Z_OK: 0, Z_STREAM_END: 1, Z_NEED_DICT: 2, Z_ERRNO: -1, Z_STREAM_ERROR: -2, Z_DATA_ERROR: -3, Z_MEM_ERROR: -4, Z_BUF_ERROR: -5,
  Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1,
  Z_FILTERED: 1, Z_HUFFMAN_ONLY: 2, Z_RLE: 3, Z_FIXED: 4, Z_DEFAULT_STRATEGY: 0,
  Z_MIN_WINDOWBITS: 8, Z_MAX_WINDOWBITS: 15, Z_DEFAULT_WINDOWBITS: 15, Z_MIN_CHUNK: 64, Z_DEFAULT_CHUNK: 16384,
}

/** @typedef {{ level?: number, windowBits?: number, dictionary?: unknown, maxOutputLength?: number, finishFlush?: number }} Options */

/** The options memLevel, strategy and chunkSize only tune zlib, and have no effect here. */
class Codec {
  #packs
  #handle
  #limit
  #size = 0
  #given = 0
  #finished = false

  /** @param {string} format gzip, zlib, raw, or any to let the header tell @param {boolean} packs @param {Options} [options] */
  constructor(format, packs, options) {
    refuseOptions(options, 'zlib', 'info')
    const { level = -1, windowBits = 15, dictionary, maxOutputLength = 2 ** 32 } = options ?? {}
    if (level < -1 || level > 9) throw outOfRange('options.level', '>= -1 and <= 9', level)
    if (packs && windowBits < 15) throw unavailable('Compressing with a smaller window', 'leave windowBits out')
    const known = dictionary ? bytesOf(dictionary, undefined, 'options.dictionary') : null
    this.#packs = packs
    this.#limit = maxOutputLength
    this.#handle = packs ? native.newDeflater(format, Number.isNaN(level) ? -1 : level, known) : native.newInflater(format, maxOutputLength + 1, known)
  }

  /** How much of the input has been used. */
  get taken() {
    return this.#packs ? this.#given : native.inflaterTaken(this.#handle)
  }

  /** @param {Uint8Array} input @param {number} flush one of the constants @param {boolean} [last] for an end that is not Z_FINISH @returns {Uint8Array} */
  process(input, flush, last = flush === constants.Z_FINISH) {
    if (this.#finished) return new Uint8Array(0)
    this.#finished = last
    this.#given += input.length
    const finish = flush === constants.Z_FINISH
    const result = this.#packs ? native.deflate(this.#handle, input, flush !== constants.Z_NO_FLUSH, finish) : this.#inflate(input, finish, last)
    if ((this.#size += result.byteLength) > this.#limit) throw coded(RangeError, 'ERR_BUFFER_TOO_LARGE', `Cannot create a Buffer larger than ${this.#limit} bytes`)
    return new Uint8Array(result)
  }

  /** @param {Uint8Array} input @param {boolean} whole whether the input must be complete by now @param {boolean} last */
  #inflate(input, whole, last) {
    let result
    try {
      result = native.inflate(this.#handle, input, last)
    } catch (error) {
      throw Object.assign(/** @type {Error} */ (error), { errno: constants.Z_DATA_ERROR, code: 'Z_DATA_ERROR' })
    }
    if (whole && native.isCutShort(this.#handle)) throw Object.assign(new Error('unexpected end of file'), { errno: constants.Z_BUF_ERROR, code: 'Z_BUF_ERROR' })
    return result
  }
}

module.exports = { Codec, constants }
