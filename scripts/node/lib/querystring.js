const native = require('./native')

/** @param {unknown} value */
const asText = (value) => (['string', 'boolean', 'bigint'].includes(typeof value) || Number.isFinite(value) ? String(value) : '')

/** @param {any} values @param {string} [separator] @param {string} [equals] @param {{ encodeURIComponent?: (text: string) => string }} [options] */
function stringify(values, separator, equals, options) {
  const encode = options?.encodeURIComponent ?? encodeURIComponent
  return Object.entries(typeof values === 'object' ? (values ?? {}) : {})
    .flatMap(([name, value]) => [value].flat().map((item) => encode(name) + (equals || '=') + encode(asText(item))))
    .join(separator || '&')
}

/** @param {unknown} text @param {string} [separator] @param {string} [equals] @param {{ maxKeys?: number, decodeURIComponent?: (text: string) => string }} [options] */
function parse(text, separator, equals, { maxKeys = 1000, decodeURIComponent: custom } = {}) {
  const decode = (/** @type {string} */ part) => (custom ?? native.percentDecode)(part.replaceAll('+', '%20'))
  /** @type {Record<string, string | string[]>} */
  const values = Object.create(null)
  if (typeof text !== 'string') return values
  for (const pair of text.split(separator || '&', maxKeys > 0 ? maxKeys : undefined).filter(Boolean)) {
    const [head, ...tail] = pair.split(equals || '=')
    const [name, value] = [decode(head), decode(tail.join(equals || '='))]
    values[name] = name in values ? [values[name], value].flat() : value
  }
  return values
}

module.exports = { stringify, parse, encode: stringify, decode: parse, escape: encodeURIComponent, unescape: native.percentDecode }
