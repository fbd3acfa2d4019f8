// What the modules that take bytes or text share.
const native = require('./native')

/** @type {Record<string, string>} */
const encodings = {
  utf8: 'utf8', 'utf-8': 'utf8', hex: 'hex', base64: 'base64', base64url: 'base64url', ascii: 'ascii',
  latin1: 'latin1', binary: 'latin1', utf16le: 'utf16le', 'utf-16le': 'utf16le', ucs2: 'utf16le', 'ucs-2': 'utf16le',
}

/** @param {unknown} name */
const isEncoding = (name) => typeof name === 'string' && Object.hasOwn(encodings, name.toLowerCase())

/** @param {unknown} [name] */
function encodingOf(name) {
  if (!name) return 'utf8'
  if (!isEncoding(name)) throw require('./errors').coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`)
  return encodings[String(name).toLowerCase()]
}

/** @param {any} value @returns {value is ArrayBuffer} */
const isArrayBuffer = (value) => value instanceof ArrayBuffer || value?.[Symbol.toStringTag] === 'SharedArrayBuffer'

/** @param {unknown} data @param {string} [encoding] @returns {Uint8Array} the same memory, unless data is text */
function bytesOf(data, encoding, name = 'data') {
  if (typeof data === 'string') return new Uint8Array(native.encode(data, encodingOf(encoding)))
  if (data instanceof Uint8Array) return data
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength)
  if (isArrayBuffer(data)) return new Uint8Array(data)
  throw require('./errors').wrongType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', data)
}

/** @param {Uint8Array[]} parts @param {number} [size] */
function join(parts, size = parts.reduce((sum, part) => sum + part.length, 0)) {
  const whole = new Uint8Array(size)
  let at = 0
  for (const part of parts) {
    if (at >= size) break
    whole.set(at + part.length > size ? part.subarray(0, size - at) : part, at)
    at += part.length
  }
  return whole
}

/** @param {ArrayBuffer | Uint8Array} data @param {string | null} [encoding] @returns {any} text if there is an encoding, else a Buffer */
function output(data, encoding) {
  if (encoding && encoding !== 'buffer') return native.decode(data, encodingOf(encoding))
  const bytes = bytesOf(data)
  return require('./buffer').Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
}

/**
 * Makes the form of a function that reports to a callback on a later turn of the loop.
 * @param {(...args: any[]) => unknown} work
 */
const withCallback = (work) => (/** @type {any[]} */ ...args) => {
  const callback = args.pop()
  if (typeof callback !== 'function') require('./errors').expectType(callback, 'function', 'callback')
  /** @type {unknown[]} */
  let outcome
  try {
    const result = work(...args)
    outcome = result === undefined ? [null] : [null, result]
  } catch (error) {
    outcome = [error]
  }
  // In Node such work ends after the timers and immediates that are already set.
  native.startTimer(() => native.startTimer(() => callback(...outcome), 0), 0)
}

/** @param {(...args: any[]) => unknown} work @returns {(...args: any[]) => Promise<any>} */
const withPromise = (work) => (...args) =>
  new Promise((resolve, reject) => withCallback(work)(...args, (/** @type {unknown} */ error, /** @type {unknown} */ result) => (error ? reject(error) : resolve(result))))

module.exports = { isEncoding, encodingOf, isArrayBuffer, bytesOf, join, output, withCallback, withPromise }
