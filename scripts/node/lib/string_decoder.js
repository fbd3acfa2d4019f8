const native = require('./native')
const { encodingOf, bytesOf, join } = require('./bytes')

/** How many bytes at the start make whole characters. @param {Uint8Array} bytes @param {string} encoding */
function wholePart(bytes, encoding) {
  if (encoding.startsWith('base64')) return bytes.length - (bytes.length % 3)
  if (encoding === 'utf8') return native.decodeCharset(bytes, 'utf-8', false)[1]
  if (encoding !== 'utf16le') return bytes.length
  const even = bytes.length & ~1
  return (bytes[even - 1] & 0xfc) === 0xd8 ? even - 2 : even
}

const held = Symbol('held')

/** A function, since older packages call it on an object of their own. @this {any} @param {string} [encoding] */
function StringDecoder(encoding) {
  this.encoding = encodingOf(encoding)
  Object.defineProperty(this, held, { value: new Uint8Array(0), writable: true })
}

/** @this {any} @param {unknown} data @returns {string} */
StringDecoder.prototype.write = function (data) {
  if (typeof data === 'string') return data
  const bytes = join([this[held], bytesOf(data, undefined, 'buf')])
  const size = wholePart(bytes, this.encoding)
  this[held] = bytes.subarray(size)
  return native.decode(bytes.subarray(0, size), this.encoding)
}

/** @this {any} @param {unknown} [data] @returns {string} */
StringDecoder.prototype.end = function (data = '') {
  const text = this.write(data) + native.decode(this[held], this.encoding)
  this[held] = new Uint8Array(0)
  return text
}

module.exports = { StringDecoder: /** @type {new (encoding?: string) => { encoding: string, write(data: unknown): string, end(data?: unknown): string }} */ (/** @type {unknown} */ (StringDecoder)) }
