// TextEncoder, TextDecoder, atob and btoa.
const native = require('./native')
const { bytesOf, join } = require('./bytes')

class TextEncoder {
  get encoding() {
    return 'utf-8'
  }

  encode(text = '') {
    return bytesOf(String(text))
  }

  /** @param {string} text @param {Uint8Array} target */
  encodeInto(text, target) {
    const written = require('./buffer').Buffer.from(target.buffer, target.byteOffset, target.length).write(text)
    return { read: native.decode(target.subarray(0, written), 'utf8').length, written }
  }
}

class TextDecoder {
  #encoding
  #fatal
  #ignoreBOM
  /** @type {Uint8Array} */
  #held = new Uint8Array(0)
  #begun = false

  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    this.#encoding = label === 'utf-8' ? label : native.charsetName(label)
    if (!this.#encoding) throw require('./errors').coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${label}" encoding is not supported`)
    this.#fatal = fatal
    this.#ignoreBOM = ignoreBOM
  }

  get encoding() {
    return this.#encoding
  }

  get fatal() {
    return this.#fatal
  }

  get ignoreBOM() {
    return this.#ignoreBOM
  }

  /** @param {unknown} [input] */
  decode(input = new Uint8Array(0), { stream = false } = {}) {
    if (typeof input === 'string') throw require('./errors').wrongType('input', 'an instance of ArrayBuffer or ArrayBufferView', input)
    const bytes = this.#held.length > 0 ? join([this.#held, bytesOf(input)]) : bytesOf(input)
    const [text, taken, valid] = native.decodeCharset(bytes, this.#encoding, !stream)
    if (this.#fatal && !valid) {
      throw require('./errors').coded(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', `The encoded data was not valid for encoding ${this.#encoding}`)
    }
    const marked = !this.#begun && !this.#ignoreBOM && text[0] === '\ufeff'
    if (this.#held.length > 0 || taken < bytes.length) this.#held = new Uint8Array(bytes.subarray(taken))
    this.#begun = stream && (this.#begun || text !== '')
    return marked ? text.slice(1) : text
  }
}

/** @param {string} message */
const badCharacter = (message) => new (require('./errors').DOMException)(message, 'InvalidCharacterError')

/** @param {unknown} value */
function btoa(value) {
  const bytes = native.encode(String(value), 'latin1')
  if (native.decode(bytes, 'latin1') !== String(value)) throw badCharacter('Invalid character')
  return native.decode(bytes, 'base64')
}

/** @param {unknown} value */
function atob(value) {
  let digits = String(value).replace(/[ \t\n\f\r]/g, '')
  if (digits.length % 4 === 0) digits = digits.replace(/==?$/, '')
  if (/[^A-Za-z0-9+/]/.test(digits)) throw badCharacter('Invalid character')
  if (digits.length % 4 === 1) throw badCharacter('The string to be decoded is not correctly encoded.')
  return native.decode(native.encode(digits, 'base64'), 'latin1')
}

module.exports = { TextEncoder, TextDecoder, atob, btoa }
