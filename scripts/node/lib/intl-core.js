// What Intl's classes and the toLocale… methods share.
const native = require('./native')

/** @param {unknown} locales */
const tagsOf = (locales) => (locales === undefined ? '' : Array.isArray(locales) ? locales.join(' ') : String(locales) || '_')

/** @param {string} kind @param {unknown} locales @param {unknown} options */
const formatter = (kind, locales, options) => native.intlFormatter(kind, tagsOf(locales), options === undefined ? '{}' : JSON.stringify(options))

/** A decimal string keeps all of its digits. @param {unknown} value */
function numeral(value) {
  if (typeof value === 'bigint' || (typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value))) return String(value)
  return Object.is(Number(value), -0) ? '-0' : String(Number(value))
}

/** @param {string} kind */
const dateMethod = (kind) =>
  /** @this {Date} @param {unknown} [locales] @param {unknown} [options] */
  function (locales, options) {
    const time = this.getTime()
    return Number.isNaN(time) ? 'Invalid Date' : native.intlFormat(formatter(kind, locales, options), String(time))
  }

const numberMethods = {
  /** @this {number | bigint} @param {unknown} [locales] @param {unknown} [options] */
  toLocaleString(locales, options) {
    return native.intlFormat(formatter('number', locales, options), numeral(this.valueOf()))
  },
}

/** @param {unknown} locales */
const isTurkic = (locales) => ['tr', 'az'].includes(tagsOf(locales).slice(0, 2))

module.exports = {
  tagsOf, formatter, numeral,
  Number: numberMethods,
  BigInt: numberMethods,
  Date: { toLocaleString: dateMethod('all'), toLocaleDateString: dateMethod('date'), toLocaleTimeString: dateMethod('time') },
  Array: {
    /** @this {any[]} @param {unknown[]} args */
    toLocaleString(...args) {
      return this.map((item) => item?.toLocaleString(...args) ?? '').join(',')
    },
  },
  String: {
    /** @this {string} @param {unknown} [locales] */
    toLocaleUpperCase(locales) {
      return String.prototype.toUpperCase.call(isTurkic(locales) ? this.replaceAll('i', 'İ') : this)
    },
    /** @this {string} @param {unknown} [locales] */
    toLocaleLowerCase(locales) {
      return String.prototype.toLowerCase.call(isTurkic(locales) ? this.replaceAll('I', 'ı').replaceAll('İ', 'i') : this)
    },
  },
}
