const native = require('./native')

/** @param {unknown} value */
const asText = (value) => (['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value) ? String(value) : '')

/** @param {any} values @param {string} [separator] @param {string} [equals] @param {{ encodeURIComponent?: (text: string) => string }} [options] @returns {string} */
function stringify(values, separator, equals, options) {
  const encode = options?.encodeURIComponent ?? querystring.escape
  return Object.entries(typeof values === 'object' ? (values ?? {}) : {})
    .flatMap(([name, value]) => [value].flat().map((item) => encode(name) + (equals || '=') + encode(asText(item))))
    .join(separator || '&')
}

/** @param {unknown} text @param {string} [separator] @param {string} [equals] @param {{ maxKeys?: number, decodeURIComponent?: (text: string) => string }} [options] */
function parse(text, separator, equals, options) {
  /** @type {Record<string, string | string[]>} */
  const values = Object.create(null)
  if (typeof text !== 'string') return values
  const unescape = options?.decodeURIComponent ?? querystring.unescape
  /** @param {string} part */
  function decode(part) {
    try {
      return part && unescape(part.replaceAll('+', unescape === native.percentDecode ? ' ' : '%20'))
    } catch {
      return native.percentDecode(part.replaceAll('+', ' '))
    }
  }
  const limit = typeof options?.maxKeys === 'number' ? options.maxKeys : 1000
  const mark = equals ? String(equals) : '='
  for (const pair of text.split(separator ? String(separator) : '&').slice(0, limit > 0 ? limit : undefined).filter(Boolean)) {
    const [head, ...tail] = pair.split(mark)
    const [name, value] = [decode(head), decode(tail.join(mark))]
    const known = values[name]
    if (Array.isArray(known)) known.push(value)
    else values[name] = known === undefined ? value : [known, value]
  }
  return values
}

const querystring = { stringify, parse, encode: stringify, decode: parse, escape: encodeURIComponent, unescape: native.percentDecode }

module.exports = querystring
