// Relative times, lists, and the names of countries, languages and currencies.
const { addPlurals } = require('./numbers')

const styles = /** @type {const} */ (['long', 'short', 'narrow'])
const timeUnits = /** @type {const} */ (['year', 'quarter', 'month', 'week', 'day', 'hour', 'minute', 'second'])
const letters = [...'abcdefghijklmnopqrstuvwxyz']
const pairs = letters.flatMap((first) => letters.map((second) => first + second))

/** @param {Record<string, string>} table @param {string} locale @param {boolean} complete */
function addPhrases(table, locale, complete) {
  for (const style of styles) {
    const counted = new Intl.RelativeTimeFormat(locale, { style })
    const worded = new Intl.RelativeTimeFormat(locale, { style, numeric: 'auto' })
    for (const unit of timeUnits) {
      for (const [tense, sign] of Object.entries({ past: -1, future: 1 })) {
        const textFor = (/** @type {number} */ count) => counted.format(sign * count, unit).replace(count.toLocaleString(locale), '{0}')
        addPlurals(table, `relative.${style}.${unit}.${tense}`, locale, textFor)
      }
      for (const count of [-2, -1, 0, 1, 2]) {
        if (worded.format(count, unit) !== counted.format(count, unit)) table[`relative.${style}.${unit}.${count}`] = worded.format(count, unit)
      }
    }
    for (const type of /** @type {const} */ (['conjunction', 'disjunction', 'unit'])) {
      const list = new Intl.ListFormat(locale, { style, type })
      // What stands between two items, between the first of many, and before the last.
      table[`list.${type}.${style}`] = [list.format(['§', '§']).slice(1, -1), ...list.format(['§', '§', '§']).slice(1, -1).split('§')].join('|')
    }
  }
  if (!complete) return
  const codes = {
    region: pairs.map((pair) => pair.toUpperCase()),
    language: [...pairs, 'en-US', 'en-GB', 'zh-CN', 'zh-TW', 'zh-Hans', 'zh-Hant', 'pt-BR', 'fr-CA'],
    currency: Intl.supportedValuesOf('currency'),
  }
  for (const type of /** @type {const} */ (['region', 'language', 'currency'])) {
    const names = new Intl.DisplayNames(locale, { type, fallback: 'none' })
    for (const code of codes[type]) if (names.of(code)) table[`name.${type}.${code}`] = String(names.of(code))
  }
}

module.exports = { addPhrases }
