// Writes ../data by asking Node's Intl, whose answers are the Unicode CLDR's. Run it with: go generate ./scripts/intl
// A file is sorted lines of a key, a tab and a value. A regional locale holds only what differs from its language's first.
const { writeFileSync } = require('node:fs')
const { gzipSync } = require('node:zlib')
const { addDates, zoneTable } = require('./dates')
const { addNumbers } = require('./numbers')
const { addPhrases } = require('./phrases')

const languages = [
  ['en-US', 'en-GB', 'en-AU', 'en-CA', 'en-IN', 'en-NZ', 'en-SG'], ['zh-CN', 'zh-TW', 'zh-HK'], ['ja-JP'], ['ko-KR'],
  ['de-DE', 'de-AT', 'de-CH'], ['fr-FR', 'fr-CA'], ['es-ES', 'es-MX'], ['pt-BR', 'pt-PT'], ['it-IT'], ['nl-NL'], ['sv-SE'],
  ['ru-RU'], ['pl-PL'], ['tr-TR'], ['id-ID'], ['vi-VN'], ['hi-IN'],
]

/** @param {string} name @param {Record<string, string>} table */
function write(name, table) {
  const lines = Object.keys(table).sort().map((key) => `${key}\t${table[key]}\n`)
  writeFileSync(`${__dirname}/../data/${name}.gz`, gzipSync(lines.join(''), { level: 9 }))
}

/** @param {string} locale */
function tableOf(locale) {
  /** @type {Record<string, string>} */
  const table = {}
  // Every name of a zone, currency and country is kept for the two languages of the pages; the usual ones for the others.
  const complete = locale.startsWith('en') || locale === 'zh-CN'
  addDates(table, locale, complete)
  addNumbers(table, locale, complete)
  addPhrases(table, locale, complete)
  return table
}

for (const [first, ...others] of languages) {
  const base = tableOf(first)
  write(first, base)
  for (const locale of others) {
    const table = tableOf(locale)
    const keys = Object.keys({ ...base, ...table }).filter((key) => table[key] !== base[key])
    write(locale, Object.fromEntries(keys.map((key) => [key, table[key] ?? ''])))
  }
}

const han = Array.from({ length: 0x9fa6 - 0x4e00 }, (_, i) => String.fromCharCode(0x4e00 + i))
const digitsOf = (/** @type {string} */ currency) => new Intl.NumberFormat('en', { style: 'currency', currency }).resolvedOptions().maximumFractionDigits
const byPinyin = new Intl.Collator('zh').compare
han.sort(byPinyin)
// In these words the first character has another reading. Each is followed by the character that it then sorts as.
const words = ['重庆', '沈阳', '藏文'].map((word) => word + han.findLast((char) => byPinyin(char, word) < 0))
write('pinyin', { order: han.join(''), words: words.join(' ') })
write('zones', zoneTable())
write('common', {
  locales: languages.flat().join(' '),
  ...Object.fromEntries(Intl.supportedValuesOf('currency').filter((code) => digitsOf(code) !== 2).map((code) => ['digits.' + code, String(digitsOf(code))])),
})
