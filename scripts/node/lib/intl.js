const native = require('./native')
const { withhold, unavailable } = require('./errors')
const { tagsOf, formatter, numeral } = require('./intl-core')

/** @type {WeakMap<object, object>} */
const formatters = new WeakMap()

/** @param {unknown} locales */
const getCanonicalLocales = (locales) => [...new Set(tagsOf(locales).split(' ').filter(Boolean).map((tag) => native.intlCanonical(tag)))]

/** @param {unknown} locales */
const supportedLocalesOf = (locales) =>
  getCanonicalLocales(locales).filter((tag) => {
    try {
      return tag !== 'und' && formatter('number', tag, undefined)
    } catch {
      return false
    }
  })

/**
 * Makes a class that works with or without new, and whose main method is bound, as in numbers.map(format.format).
 * @param {string} name @param {string} kind @param {string} method @param {(own: object) => Function} bind
 */
function formatterClass(name, kind, method, bind) {
  /** @param {unknown} [locales] @param {unknown} [options] */
  function type(locales, options) {
    const own = formatter(kind, locales, options)
    const made = Object.create(new.target?.prototype ?? type.prototype, { [method]: { value: bind(own) } })
    formatters.set(made, own)
    return made
  }
  type.supportedLocalesOf = supportedLocalesOf
  type.prototype.resolvedOptions = function () {
    return Object.fromEntries(JSON.parse(native.intlResolved(formatters.get(this))))
  }
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: 'Intl.' + name })
  return Object.defineProperty(type, 'name', { value: name })
}

/** @param {string} name @param {string} kind @param {(value: unknown) => string} convert */
function formatClass(name, kind, convert) {
  const type = formatterClass(name, kind, 'format', (own) => (/** @type {unknown} */ value) => native.intlFormat(own, convert(value)))
  type.prototype.formatToParts = function (/** @type {unknown} */ value) {
    return JSON.parse(native.intlParts(formatters.get(this), convert(value)))
  }
  withhold(type.prototype, `Intl.${name}`, 'formatRange formatRangeToParts', 'format each end, and join them')
  return type
}

const Intl = {
  NumberFormat: formatClass('NumberFormat', 'number', numeral),
  DateTimeFormat: formatClass('DateTimeFormat', 'any', (date) => String(date === undefined ? Date.now() : Number(date))),
  Collator: formatterClass('Collator', 'collator', 'compare', native.intlComparer),
  getCanonicalLocales,
  /** @param {string} key */
  supportedValuesOf(key) {
    if (key !== 'timeZone') throw unavailable(`Intl.supportedValuesOf('${key}')`, "only 'timeZone' is listed")
    return [...native.intlZones()]
  },
}
/** @param {unknown} from @param {unknown} to */
Intl.DateTimeFormat.prototype.formatRange = function (from, to) {
  return native.intlRange(formatters.get(this), String(Number(from)), String(Number(to)))
}
for (const name of ['PluralRules', 'RelativeTimeFormat', 'ListFormat', 'DisplayNames', 'Segmenter']) {
  Object.defineProperty(Intl, name, { get: () => Object.assign(Reflect.get(require('./intl-words'), name), { supportedLocalesOf }) })
}
withhold(Intl, 'Intl', 'Locale DurationFormat', 'use a plain tag such as "zh-CN", and Intl.NumberFormat with a unit')

module.exports = Intl
