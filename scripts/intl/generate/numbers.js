// Patterns for numbers. {0} is the number, {-} its sign and {¤} the currency.

/** @typedef {Record<string, string>} Table */

const usualCurrencies = 'USD EUR GBP JPY CNY HKD TWD KRW INR CAD AUD CHF BRL MXN RUB SEK SGD'.split(' ')
const compoundUnits = 'kilometer-per-hour mile-per-hour meter-per-second mile-per-gallon liter-per-kilometer'.split(' ')
const samples = [1, 2, 5, 1.5, 0, 21, 1e6]

/** @param {Intl.NumberFormat} format @param {number} value @param {string[]} [fields] the types of part to replace, besides the number */
function patternOf(format, value, fields = []) {
  const parts = format.formatToParts(value).map(({ type, value: text }) => {
    if (['integer', 'group', 'decimal', 'fraction'].includes(type)) return '{0}'
    return fields.includes(type) ? (type === 'currency' ? '{¤}' : '{-}') : text
  })
  return parts.join('').replace(/(\{0\})+/, '{0}')
}

/**
 * Stores a text under key.CATEGORY for each plural category in which it differs from that under key.
 * @param {Table} table @param {string} key @param {string} locale @param {(count: number) => string} textFor
 */
function addPlurals(table, key, locale, textFor, counts = samples) {
  const rules = new Intl.PluralRules(locale)
  const texts = new Map(counts.toReversed().map((count) => [rules.select(count), textFor(count)]))
  table[key] = texts.get('other') ?? textFor(5)
  for (const [category, text] of texts) if (text !== table[key]) table[`${key}.${category}`] = text
}

/** @param {Table} table @param {string} locale @param {boolean} complete */
function addNumbers(table, locale, complete) {
  const formatter = (/** @type {object} */ options) => new Intl.NumberFormat(locale, options)
  const partOf = (/** @type {object} */ options, /** @type {number} */ value, /** @type {string} */ type) =>
    formatter(options).formatToParts(value).find((part) => part.type === type)?.value ?? ''
  const money = { style: 'currency', currency: 'EUR' }
  Object.assign(table, {
    decimal: partOf({}, 1.5, 'decimal'), group: partOf({}, 1e6, 'group'), minus: partOf({}, -1, 'minusSign'), nan: partOf({}, NaN, 'nan'),
    exponent: partOf({ notation: 'scientific' }, 1, 'exponentSeparator'), 'currency.group': partOf(money, 1e6, 'group'),
    'group.from': partOf({}, 1000, 'group') ? '4' : '5', 'group.size': partOf({}, 100000, 'integer') === '1' ? '2' : '3',
  })
  for (const [name, options] of Object.entries({
    decimal: {}, percent: { style: 'percent' },
    'standard.symbol': { ...money, currencyDisplay: 'narrowSymbol' }, 'standard.letters': { ...money, currencyDisplay: 'code' },
    'accounting.symbol': { ...money, currencyDisplay: 'narrowSymbol', currencySign: 'accounting' },
    'accounting.letters': { ...money, currencyDisplay: 'code', currencySign: 'accounting' },
  })) {
    const fields = ['currency', 'minusSign', 'plusSign']
    const signed = formatter({ ...options, signDisplay: 'always' })
    table['pattern.' + name] = [patternOf(formatter(options), 1, fields), patternOf(signed, -1, fields), patternOf(signed, 1, fields)].join('|')
  }
  for (const currency of Intl.supportedValuesOf('currency')) {
    const shown = (/** @type {string} */ currencyDisplay) => partOf({ style: 'currency', currency, currencyDisplay }, 1, 'currency')
    if (shown('symbol') !== currency) table['symbol.' + currency] = shown('symbol')
    if (shown('narrowSymbol') !== shown('symbol')) table['narrowSymbol.' + currency] = shown('narrowSymbol')
    if (!complete && !usualCurrencies.includes(currency)) continue
    const named = formatter({ style: 'currency', currency, currencyDisplay: 'name', minimumFractionDigits: 0, maximumFractionDigits: 1 })
    addPlurals(table, 'currency.' + currency, locale, (count) => patternOf(named, count))
  }
  for (const unit of [...Intl.supportedValuesOf('unit'), ...compoundUnits]) {
    for (const unitDisplay of ['long', 'short', 'narrow']) {
      const format = formatter({ style: 'unit', unit, unitDisplay })
      addPlurals(table, `unit.${unitDisplay}.${unit}`, locale, (count) => patternOf(format, count))
      if (unit !== 'second' && unit !== 'minute' && unit !== 'hour' && unit !== 'day') continue
      const [alone, per] = ['megabyte', 'megabyte-per-' + unit].map((name) => formatter({ style: 'unit', unit: name, unitDisplay }).format(5))
      if (per.includes(alone)) table[`per.${unitDisplay}.${unit}`] = per.replace(alone, '{0}')
    }
  }
  addCompact(table, locale)
}

/** @param {Table} table @param {string} locale */
function addCompact(table, locale) {
  for (const compactDisplay of /** @type {const} */ (['short', 'long'])) {
    const format = new Intl.NumberFormat(locale, { notation: 'compact', compactDisplay, useGrouping: false })
    const shifts = Array.from({ length: 15 }, (_, magnitude) => magnitude + 1 - (/\d+/.exec(format.format(2 * 10 ** magnitude))?.[0].length ?? 0))
    table['compact.' + compactDisplay] = shifts.join('|')
    for (const shift of new Set(shifts.filter(Boolean))) {
      const least = 10 ** (shifts.indexOf(shift) - shift)
      const counts = [1, 2, 5, 1.5].map((count) => count * least)
      addPlurals(table, `compact.${compactDisplay}.${shift}`, locale, (count) => patternOf(format, count * 10 ** shift), counts)
    }
  }
}

module.exports = { addNumbers, addPlurals }
