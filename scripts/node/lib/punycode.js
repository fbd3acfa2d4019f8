const native = require('./native')

const prefix = 'xn--'

module.exports = {
  toASCII: native.toPunycode,
  toUnicode: native.fromPunycode,
  encode: (/** @type {string} */ text) => (/^[ -~]*$/.test(text) ? text && text + '-' : native.toPunycode(text).slice(prefix.length)),
  decode: (/** @type {string} */ text) => (text.endsWith('-') ? text.slice(0, -1) : native.fromPunycode(prefix + text)),
  ucs2: {
    decode: (/** @type {string} */ text) => Array.from(text, (char) => char.codePointAt(0)),
    encode: (/** @type {number[]} */ points) => points.map((point) => String.fromCodePoint(point)).join(''),
  },
}
