// util.format: how console joins its arguments.

/** @param {unknown} value @param {object} [options] @returns {string} */
const inspect = (value, options) => require('./inspect').inspect(value, options)

/** @param {number | bigint} number */
const numeral = (number) => (typeof number === 'bigint' ? `${number}n` : Object.is(number, -0) ? '-0' : String(number))

/** @param {any} value */
function hasOwnToString(value) {
  if (typeof value[Symbol.toPrimitive] === 'function' && !(value instanceof Date)) return true
  return typeof value.toString === 'function' && !Function.prototype.toString.call(value.toString).includes('[native code]')
}

/** @type {Record<string, (value: any, options?: object) => string>} */
const conversions = {
  s(value, options) {
    if (typeof value === 'number' || typeof value === 'bigint') return numeral(value)
    if (typeof value !== 'object' || value === null || hasOwnToString(value)) return String(value)
    return inspect(value, { ...options, depth: 0, colors: false })
  },
  d: (value) => (typeof value === 'symbol' ? 'NaN' : numeral(typeof value === 'bigint' ? value : Number(value))),
  i: (value) => (typeof value === 'symbol' ? 'NaN' : numeral(typeof value === 'bigint' ? value : parseInt(value))),
  f: (value) => (typeof value === 'symbol' ? 'NaN' : numeral(parseFloat(value))),
  j(value) {
    try {
      return String(JSON.stringify(value))
    } catch (error) {
      if (String(error).includes('circular')) return '[Circular]'
      throw error
    }
  },
  o: (value, options) => inspect(value, { ...options, showHidden: true, depth: 4 }),
  O: inspect,
  c: () => '',
}

/** @param {object | undefined} options @param {unknown[]} args */
function formatWithOptions(options, ...args) {
  const words = []
  let used = 0
  const template = args[0]
  if (typeof template === 'string' && args.length > 1) {
    used = 1
    let text = ''
    let done = 0
    for (let at = template.indexOf('%'); at >= 0; at = template.indexOf('%', at + 1)) {
      const letter = template[at + 1]
      if (letter !== '%' && !(conversions[letter] && used < args.length)) continue
      text += template.slice(done, at) + (letter === '%' ? '%' : conversions[letter](args[used++], options))
      done = ++at + 1
    }
    words.push(text + template.slice(done))
  }
  for (const value of args.slice(used)) words.push(typeof value === 'string' ? value : inspect(value, options))
  return words.join(' ')
}

/** @param {unknown[]} args */
const format = (...args) => formatWithOptions(undefined, ...args)

module.exports = { format, formatWithOptions }
