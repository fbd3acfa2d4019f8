// The parts of Intl that deal in words.
const native = require('./native')
const { unavailable, refuseOptions } = require('./errors')
const { tagsOf, formatter, numeral } = require('./intl-core')

const styles = ['long', 'short', 'narrow']

/** @param {any} options @param {string} name @param {string[]} choices the first is the default @param {string} owner @returns {string} */
function oneOf(options, name, choices, owner) {
  const value = options?.[name] ?? choices[0]
  if (!choices.includes(value)) throw new RangeError(`Value ${value} out of range for Intl.${owner} options property ${name}`)
  return value
}

/** @typedef {{ type: string, value: string }[]} Parts */

/** @param {Parts} parts */
const joined = (parts) => parts.map((part) => part.value).join('')

class PluralRules {
  #numbers
  #ordinal

  /** @param {unknown} [locales] @param {object} [options] */
  constructor(locales, options) {
    this.#numbers = formatter('number', locales, options)
    this.#ordinal = oneOf(options, 'type', ['cardinal', 'ordinal'], 'PluralRules') === 'ordinal'
  }

  /** @param {unknown} count */
  select(count) {
    return native.intlPlural(this.#numbers, numeral(count), this.#ordinal)
  }
}

class RelativeTimeFormat {
  #tags
  #numbers
  #style
  #worded

  /** @param {unknown} [locales] @param {object} [options] */
  constructor(locales, options) {
    this.#tags = tagsOf(locales)
    this.#numbers = formatter('number', locales, undefined)
    this.#style = oneOf(options, 'style', styles, 'RelativeTimeFormat')
    this.#worded = oneOf(options, 'numeric', ['always', 'auto'], 'RelativeTimeFormat') === 'auto'
  }

  /** @param {number} count @param {string} units @returns {Parts} */
  formatToParts(count, units) {
    if (!Number.isFinite(Number(count))) throw new RangeError('Value need to be finite number for Intl.RelativeTimeFormat.prototype.format()')
    const unit = String(units).replace(/s$/, '')
    const key = `relative.${this.#style}.${unit}.`
    const word = this.#worded && native.intlText(this.#tags, key + Number(count), '')
    if (word) return [{ type: 'literal', value: word }]
    const size = String(Math.abs(count))
    const pattern = native.intlText(this.#tags, key + (1 / count < 0 ? 'past' : 'future'), native.intlPlural(this.#numbers, size, false))
    if (!pattern) throw new RangeError(`Invalid unit argument for format() '${units}'`)
    const [before, after] = pattern.split('{0}').map((value) => ({ type: 'literal', value }))
    const number = JSON.parse(native.intlParts(this.#numbers, size)).map((/** @type {object} */ part) => ({ ...part, unit }))
    return (after ? [before, ...number, after] : [before]).filter((part) => part.value)
  }

  /** @param {number} count @param {string} unit */
  format(count, unit) {
    return joined(this.formatToParts(count, unit))
  }
}

class ListFormat {
  #joints

  /** @param {unknown} [locales] @param {object} [options] */
  constructor(locales, options) {
    const type = oneOf(options, 'type', ['conjunction', 'disjunction', 'unit'], 'ListFormat')
    this.#joints = native.intlText(tagsOf(locales), `list.${type}.${oneOf(options, 'style', styles, 'ListFormat')}`, '').split('|')
  }

  /** @param {Iterable<string>} list @returns {Parts} */
  formatToParts(list = []) {
    const [pair, between, last] = this.#joints
    return [...list].flatMap((value, i, all) => {
      if (typeof value !== 'string') throw new TypeError(`Iterable yielded ${value} which is not a string`)
      const joint = i === 0 ? '' : all.length === 2 ? pair : i === all.length - 1 ? last : between
      return [...(joint ? [{ type: 'literal', value: joint }] : []), { type: 'element', value }]
    })
  }

  /** @param {Iterable<string>} [list] */
  format(list) {
    return joined(this.formatToParts(list))
  }
}

class DisplayNames {
  #tags
  #type
  #fallback

  /** @param {unknown} locales @param {{ type: string }} options */
  constructor(locales, options) {
    refuseOptions(options, 'Intl.DisplayNames', 'style languageDisplay')
    this.#tags = tagsOf(locales)
    this.#type = options.type
    this.#fallback = oneOf(options, 'fallback', ['code', 'none'], 'DisplayNames')
    if (!['region', 'language', 'currency'].includes(this.#type) || !native.intlText(this.#tags, 'name.region.US', '')) {
      throw unavailable(`Intl.DisplayNames for ${this.#type} in ${this.#tags}`, 'it names regions, languages and currencies in English and zh-CN')
    }
  }

  /** @param {string} code @returns {string | undefined} */
  of(code) {
    const key = this.#type === 'language' ? native.intlCanonical(code) : code.toUpperCase()
    const name = native.intlText(this.#tags, `name.${this.#type}.${key}`, '')
    if (!name && key.includes('-')) throw unavailable(`The name of ${code}`, 'name the language and the region apart')
    return name || (this.#fallback === 'code' ? code : undefined)
  }
}

class Segmenter {
  #granularity

  /** @param {unknown} [_locales] the rules are the same for all @param {object} [options] */
  constructor(_locales, options) {
    this.#granularity = oneOf(options, 'granularity', ['grapheme', 'word', 'sentence'], 'Segmenter')
  }

  /** @param {unknown} text */
  segment(text) {
    const input = String(text)
    const byWord = this.#granularity === 'word'
    if (byWord && new RegExp('[\\u0e00-\\u0eff\\u3040-\\u30ff\\u4e00-\\u9fff]{2}').test(input)) {
      throw unavailable('Splitting Chinese, Japanese or Thai into words', "it needs a dictionary; use granularity 'grapheme'")
    }
    const wordLike = byWord ? new RegExp('[\\p{L}\\p{N}]', 'u') : undefined
    let end = 0
    const segments = Array.from(native.segment(input, this.#granularity), (segment) => {
      end += segment.length
      return { segment, index: end - segment.length, input, ...(wordLike && { isWordLike: wordLike.test(segment) }) }
    })
    return {
      [Symbol.iterator]: () => segments.values(),
      containing: (at = 0) => segments.find(({ segment, index }) => at >= index && at < index + segment.length),
    }
  }
}

module.exports = { PluralRules, RelativeTimeFormat, ListFormat, DisplayNames, Segmenter }
