const native = require('./native')
const { isEncoding, encodingOf, isArrayBuffer, bytesOf, join } = require('./bytes')

/** @param {unknown} size */
function checkSize(size) {
  if (typeof size !== 'number') throw require('./errors').wrongType('size', 'of type number', size)
  if (!(size >= 0 && size <= 2 ** 32)) throw require('./errors').outOfRange('size', `>= 0 && <= ${2 ** 32}`, size)
  return size
}

/** @param {unknown} value @param {string} name */
function checkBytes(value, name) {
  if (!(value instanceof Uint8Array)) throw require('./errors').wrongType(name, 'an instance of Buffer or Uint8Array', value)
  return value
}

/** @param {Uint8Array} bytes @param {number} [start] @param {number} [end] @returns {Uint8Array} */
const range = (bytes, start = 0, end = bytes.length) =>
  start <= 0 && end >= bytes.length ? bytes : Uint8Array.prototype.subarray.call(bytes, Math.max(start, 0), Math.max(end, 0))

/** @param {Uint8Array} bytes @param {unknown} value @param {any} offset @param {string | undefined} encoding @param {boolean} forwards */
function search(bytes, value, offset, encoding, forwards) {
  if (typeof offset === 'string') [offset, encoding] = [undefined, offset]
  const needle = typeof value === 'number' ? Uint8Array.of(value) : bytesOf(value, encoding, 'value')
  const step = typeof value !== 'number' && encoding && encodingOf(encoding) === 'utf16le' ? 2 : 1
  offset = Math.trunc(Number(offset))
  let from = Number.isNaN(offset) ? (forwards ? 0 : bytes.length) : offset < 0 ? bytes.length + offset : offset
  from = Math.min(forwards || needle.length === 0 ? Math.max(from, 0) : from, bytes.length)
  if (needle.length === 0) return from
  if (needle.length < step) return -1
  while (from >= 0) {
    const found = forwards ? native.indexOf(range(bytes, from), needle) : native.lastIndexOf(range(bytes, 0, from + needle.length), needle)
    const at = forwards && found >= 0 ? from + found : found
    if (at < 0 || at % step === 0) return at
    from = forwards ? at + 1 : at - 1
  }
  return -1
}

/** @type {new (source: any, offset?: number, length?: number) => Uint8Array} */
const Bytes = Uint8Array

/** Buffer itself is a plain function with this prototype, since older packages call it without new and copy it with for…in. */
class Instance extends Bytes {
  /** @param {string} [encoding] @param {number} [start] @param {number} [end] */
  toString(encoding, start, end) {
    return native.decode(range(this, start, end), encodingOf(encoding))
  }

  get parent() {
    return this.buffer
  }

  get offset() {
    return this.byteOffset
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
    checkBytes(other, 'otherBuffer')
    if ([otherStart, otherEnd, start, end].some((at) => at !== undefined && !(Number.isInteger(at) && at >= 0)) || Number(otherEnd) > other.length || Number(end) > this.length) {
      throw require('./errors').outOfRange('start and end', 'integers within the buffer', [otherStart, otherEnd, start, end])
    }
    return native.compare(range(this, start, end), range(other, otherStart, otherEnd))
  }

  /** @param {Uint8Array} target @param {number} [start] @param {number} [end] */
  copy(target, at = 0, start, end) {
    if (at < 0 || Number(start) < 0 || Number(end) < 0) throw require('./errors').outOfRange('targetStart, sourceStart and sourceEnd', '>= 0', Math.min(at, start ?? 0, end ?? 0))
    const bytes = bytesOf(target, undefined, 'target')
    const copied = range(range(this, start, end), 0, bytes.length - (Math.trunc(at) || 0))
    if (copied.length > 0) bytes.set(copied, at)
    return copied.length
  }

  /** @param {number} [start] @param {number} [end] @returns {any} */
  slice(start, end) {
    return this.subarray(start, end)
  }

  /** @param {string} text @param {any[]} rest offset, length and encoding, each optional */
  write(text, ...rest) {
    const encoding = encodingOf(typeof rest.at(-1) === 'string' ? rest.pop() : undefined)
    if (typeof rest[1] === 'string') throw require('./errors').wrongType('length', 'of type number', rest[1])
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
    if (rest[0] < 0 || rest[1] < 0 || rest[1] > this.length) throw require('./errors').outOfRange('offset and end', `>= 0 && <= ${this.length}`, rest.slice(0, 2))
    if (typeof value !== 'string' && !ArrayBuffer.isView(value)) return super.fill(Number(value), rest[0], rest[1])
    const pattern = bytesOf(value === '' ? '\0' : value, encoding)
    if (pattern.length === 0 && this.length > 0) throw require('./errors').coded(TypeError, 'ERR_INVALID_ARG_VALUE', "The argument 'value' is invalid")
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
    return `<Buffer ${native.hexPairs(this, module.exports.INSPECT_MAX_BYTES)}>`
  }
}

/** @param {any} value @param {any} [encodingOrOffset] @param {number} [length] @returns {Instance} */
function Buffer(value, encodingOrOffset, length) {
  return typeof value === 'number' ? alloc(value) : from(value, encodingOrOffset, length)
}

/** @param {any} value @param {any} [encodingOrOffset] @param {number} [length] @returns {Instance} */
function from(value, encodingOrOffset, length) {
  if (typeof value === 'string') return new Instance(native.encode(value, encodingOf(typeof encodingOrOffset === 'string' && encodingOrOffset)))
  if (isArrayBuffer(value)) return new Instance(value, Number(encodingOrOffset) || 0, length === undefined ? length : Math.max(Number(length) || 0, 0))
  if (typeof value === 'object' && value) {
    const inner = value.valueOf?.() ?? value
    if (inner !== value && (typeof inner === 'string' || typeof inner === 'object')) return from(inner, encodingOrOffset, length)
    if (value.length !== undefined || value.buffer instanceof ArrayBuffer) return new Instance(typeof value.length === 'number' ? value : 0)
    if (value.type === 'Buffer' && Array.isArray(value.data)) return new Instance(value.data)
    const text = value[Symbol.toPrimitive]?.('string')
    if (typeof text === 'string') return from(text, encodingOrOffset)
  }
  throw require('./errors').wrongType('first argument', 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object', value)
}

/** @param {number} size @param {unknown} [fill] @param {string} [encoding] */
function alloc(size, fill, encoding) {
  const buffer = new Instance(checkSize(size))
  return fill ? buffer.fill(fill, 0, size, encoding) : buffer
}

/** @param {number} size */
const allocUnsafe = (size) => alloc(size)

/** @param {unknown} value @param {string} [encoding] */
function byteLength(value, encoding) {
  if (typeof value === 'string' && !isEncoding(encoding)) return native.byteLength(value)
  return bytesOf(value, encoding, 'string').length
}

/** @param {Uint8Array[]} list @param {number} [size] */
function concat(list, size) {
  if (!Array.isArray(list)) throw require('./errors').wrongType('list', 'an instance of Array', list)
  const odd = list.findIndex((part) => !(part instanceof Uint8Array))
  if (odd >= 0) throw require('./errors').wrongType(`list[${odd}]`, 'an instance of Buffer or Uint8Array', list[odd])
  return new Instance(join(list, list.length > 0 ? size : 0).buffer)
}

const statics = {
  from, alloc, allocUnsafe, byteLength, concat, isEncoding,
  allocUnsafeSlow: allocUnsafe,
  poolSize: 8192,
  isBuffer: (/** @type {unknown} */ value) => value instanceof Instance,
  of: (/** @type {number[]} */ ...bytes) => new Instance(bytes),
  compare: (/** @type {unknown} */ a, /** @type {unknown} */ b) => native.compare(checkBytes(a, 'buf1'), checkBytes(b, 'buf2')),
  copyBytesFrom: (/** @type {Uint8Array} */ view, offset = 0, length = Infinity) => from(bytesOf(view.subarray(offset, offset + length))),
}

/** @type {any} */
const prototype = Instance.prototype
Object.assign(Buffer, statics, { prototype })
Object.setPrototypeOf(Buffer, Uint8Array)
Object.defineProperty(Buffer, Symbol.species, { value: Instance, configurable: true })
for (const name of Object.getOwnPropertyNames(prototype)) {
  if (name !== 'parent' && name !== 'offset') Object.defineProperty(prototype, name, name === 'constructor' ? { value: Buffer } : { enumerable: true })
}
Object.assign(prototype, { toLocaleString: prototype.toString, inspect: prototype[Symbol.for('nodejs.util.inspect.custom')] })
for (const encoding of ['utf8', 'ascii', 'latin1', 'base64', 'base64url', 'hex', 'ucs2']) {
  /** @param {number} [start] @param {number} [end] */
  prototype[encoding + 'Slice'] = function (start, end) {
    return prototype.toString.call(this, encoding, start, end)
  }
  /** @param {string} text @param {number} [offset] @param {number} [length] */
  prototype[encoding + 'Write'] = function (text, offset, length) {
    return prototype.write.call(this, text, offset, length, encoding)
  }
}
require('./buffer-numbers').addNumberMethods(prototype)

const constants = { MAX_LENGTH: 2 ** 32, MAX_STRING_LENGTH: 2 ** 29 - 24 }

module.exports = {
  Buffer: /** @type {typeof statics & (new (size: number) => Instance)} */ (/** @type {unknown} */ (Buffer)),
  SlowBuffer: function (/** @type {number} */ size) {
    return alloc(size)
  },
  constants,
  kMaxLength: constants.MAX_LENGTH,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  INSPECT_MAX_BYTES: 50,
  isUtf8: (/** @type {unknown} */ data) => native.isUTF8(bytesOf(data)),
  isAscii: (/** @type {unknown} */ data) => bytesOf(data).every((byte) => byte < 128),
  atob: (/** @type {string} */ text) => require('./text').atob(text),
  btoa: (/** @type {string} */ text) => require('./text').btoa(text),
  get Blob() {
    return require('./blob').Blob
  },
  get File() {
    return require('./blob').File
  },
}
require('./errors').withhold(module.exports, 'buffer', 'transcode', 'use toString and Buffer.from')
