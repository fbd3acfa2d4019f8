const native = require('./native')
const { isEncoding, encodingOf, bytesOf, join } = require('./bytes')

/** @param {unknown} size */
function checkSize(size) {
  if (typeof size !== 'number') throw require('./errors').wrongType('size', 'of type number', size)
  if (!(size >= 0 && size <= 2 ** 32)) throw require('./errors').outOfRange('size', `>= 0 && <= ${2 ** 32}`, size)
  return size
}

/** @param {Uint8Array} bytes @param {number} [start] @param {number} [end] */
const range = (bytes, start = 0, end = bytes.length) =>
  start <= 0 && end >= bytes.length ? bytes : bytes.subarray(Math.max(start, 0), Math.max(end, 0))

/** @param {Uint8Array} bytes @param {unknown} value @param {any} offset @param {string | undefined} encoding @param {boolean} forwards */
function search(bytes, value, offset, encoding, forwards) {
  if (typeof offset === 'string') [offset, encoding] = [undefined, offset]
  const needle = typeof value === 'number' ? Uint8Array.of(value) : bytesOf(value, encoding, 'value')
  const from = offset === undefined ? (forwards ? 0 : bytes.length) : offset < 0 ? bytes.length + offset : offset
  if (!forwards) return from < 0 ? -1 : native.lastIndexOf(range(bytes, 0, from + needle.length), needle)
  const at = native.indexOf(range(bytes, from), needle)
  return at < 0 ? at : at + Math.max(Math.min(from, bytes.length), 0)
}

/** @type {new (source: any, offset?: number, length?: number) => Uint8Array} */
const Bytes = Uint8Array

class Buffer extends Bytes {
  /** @param {any} source @param {any} [offset] @param {number} [length] */
  constructor(source, offset, length) {
    if (typeof source === 'string') super(native.encode(source, encodingOf(offset)))
    else super(source, offset, length)
  }

  /** @param {any} value @param {any} [encodingOrOffset] @param {number} [length] @returns {Buffer} */
  static from(value, encodingOrOffset, length) {
    if (typeof value === 'string' || value instanceof ArrayBuffer) return new Buffer(value, encodingOrOffset, length)
    if (value?.type === 'Buffer' && Array.isArray(value.data)) return new Buffer(value.data)
    if (value instanceof String) return new Buffer(String(value), encodingOrOffset)
    if (typeof value === 'object' && typeof value?.length === 'number') return new Buffer(value)
    const expected = 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object'
    throw require('./errors').wrongType('first argument', expected, value)
  }

  /** @param {number} size @param {unknown} [fill] @param {string} [encoding] */
  static alloc(size, fill, encoding) {
    const buffer = new Buffer(checkSize(size))
    return fill ? buffer.fill(fill, encoding) : buffer
  }

  /** @param {number} size */
  static allocUnsafe(size) {
    return Buffer.alloc(size)
  }

  /** @param {unknown} value */
  static isBuffer(value) {
    return value instanceof Buffer
  }

  /** @param {unknown} value @param {string} [encoding] */
  static byteLength(value, encoding) {
    return typeof value === 'string' && !encoding ? native.byteLength(value) : bytesOf(value, encoding, 'string').length
  }

  /** @param {Uint8Array[]} list @param {number} [size] */
  static concat(list, size) {
    if (!Array.isArray(list)) throw require('./errors').wrongType('list', 'an instance of Array', list)
    const odd = list.findIndex((part) => !(part instanceof Uint8Array))
    if (odd >= 0) throw require('./errors').wrongType(`list[${odd}]`, 'an instance of Buffer or Uint8Array', list[odd])
    return new Buffer(join(list, size).buffer)
  }

  /** @param {string} [encoding] @param {number} [start] @param {number} [end] */
  toString(encoding, start, end) {
    return native.decode(range(this, start, end), encodingOf(encoding))
  }

  toJSON() {
    return { type: 'Buffer', data: [...this] }
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return this.compare(other) === 0
  }

  /** @param {Uint8Array} other @param {number} [otherStart] @param {number} [otherEnd] @param {number} [start] @param {number} [end] */
  compare(other, otherStart, otherEnd, start, end) {
    if (!(other instanceof Uint8Array)) throw require('./errors').wrongType('otherBuffer', 'an instance of Buffer or Uint8Array', other)
    return native.compare(range(this, start, end), range(other, otherStart, otherEnd))
  }

  /** @param {Uint8Array} target @param {number} [start] @param {number} [end] */
  copy(target, at = 0, start, end) {
    const copied = range(range(this, start, end), 0, target.length - at)
    if (copied.length > 0) target.set(copied, at)
    return copied.length
  }

  /** @param {number} [start] @param {number} [end] @returns {any} */
  slice(start, end) {
    return this.subarray(start, end)
  }

  /** @param {string} text @param {any[]} rest offset, length and encoding, each optional */
  write(text, ...rest) {
    const encoding = encodingOf(typeof rest.at(-1) === 'string' ? rest.pop() : undefined)
    const [offset = 0, length = Infinity] = rest
    if (offset < 0 || offset > this.length) throw require('./errors').outOfRange('offset', `>= 0 && <= ${this.length}`, offset)
    const bytes = bytesOf(text, encoding)
    let size = Math.min(bytes.length, length, this.length - offset)
    // No character is written in part.
    if (encoding === 'utf8') while (size > 0 && (bytes[size] & 0xc0) === 0x80) size--
    else if (encoding === 'utf16le') size &= ~1
    this.set(bytes.subarray(0, size), offset)
    return size
  }

  /** @param {unknown} value @param {any[]} rest start, end and encoding, each optional */
  fill(value, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined
    if (typeof value !== 'string' && !(value instanceof Uint8Array)) return super.fill(Number(value), rest[0], rest[1])
    const pattern = bytesOf(value === '' ? '\0' : value, encoding)
    const target = range(this, rest[0], rest[1])
    target.set(range(pattern, 0, target.length))
    for (let done = pattern.length; done > 0 && done < target.length; done *= 2) target.copyWithin(done, 0, done)
    return this
  }

  /** @param {unknown} value @param {unknown} [offset] @param {string} [encoding] */
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, true)
  }

  /** @param {unknown} value @param {unknown} [offset] @param {string} [encoding] */
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, false)
  }

  /** @param {unknown} value @param {unknown} [offset] @param {string} [encoding] */
  includes(value, offset, encoding) {
    return search(this, value, offset, encoding, true) >= 0
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `<Buffer ${native.hexPairs(this, 50)}>`
  }
}

Object.assign(Buffer, { isEncoding, compare: native.compare, allocUnsafeSlow: Buffer.allocUnsafe, poolSize: 8192 })
require('./buffer-numbers').addNumberMethods(Buffer.prototype)

module.exports = {
  Buffer,
  constants: { MAX_LENGTH: 2 ** 32, MAX_STRING_LENGTH: 2 ** 29 - 24 },
  isUtf8: (/** @type {unknown} */ data) => native.isUTF8(bytesOf(data)),
  isAscii: (/** @type {unknown} */ data) => bytesOf(data).every((byte) => byte < 128),
  atob: (/** @type {string} */ text) => require('./text').atob(text),
  btoa: (/** @type {string} */ text) => require('./text').btoa(text),
  get Blob() {
    return require('./blob').Blob
  },
}
