// Patterns for dates, and the names of time zones. A field is written {type:form}.

/** @typedef {Record<string, string>} Table */

const probe = Date.UTC(2001, 1, 3, 4, 5, 6)
const day = 86400000
const dateSpans = { day, month: 31 * day, year: 397 * day }
const timeSpans = { hour: day / 24, dayPeriod: day / 2 }
const winterAndSummer = [Date.UTC(2025, 0, 15), Date.UTC(2025, 6, 15)]
const styles = ['full', 'long', 'medium', 'short']
const digits = [undefined, 'numeric', '2-digit']
const usualZones = ('UTC Etc/GMT Europe/London Europe/Berlin Europe/Lisbon Europe/Athens Europe/Moscow America/New_York America/Chicago America/Denver ' +
  'America/Los_Angeles America/Sao_Paulo Asia/Shanghai Asia/Hong_Kong Asia/Taipei Asia/Tokyo Asia/Seoul Asia/Singapore Asia/Kolkata Asia/Dubai ' +
  'Asia/Bangkok Asia/Jakarta Australia/Sydney Pacific/Auckland').split(' ')
const allZones = [...new Set([...usualZones, ...Intl.supportedValuesOf('timeZone'), 'Asia/Kathmandu', 'Asia/Ho_Chi_Minh', 'Europe/Kyiv', 'Asia/Yangon', 'America/Argentina/Buenos_Aires'])]

/** @param {string} locale @param {object} options */
const formatter = (locale, options) => new Intl.DateTimeFormat(locale, { timeZone: 'UTC', ...options })
/** @param {Intl.DateTimeFormat} format @param {number} time @param {string} type */
const partOf = (format, time, type) => format.formatToParts(time).find((part) => part.type === type)?.value ?? ''

/** With a span, the pattern of a range that long. @param {Table} table @param {string} locale @param {object} options */
function patternOf(table, locale, options, span = 0) {
  const format = formatter(locale, options)
  /** @param {number} time @returns {{ type: string, value: string, source?: string }[]} */
  const partsAt = (time) => (span ? format.formatRangeToParts(time, time + span) : format.formatToParts(time))
  /** Stores a list of names under a key made from them, and returns the key. @param {string} type @param {number[]} times */
  function names(type, times) {
    const list = times.map((time) => partsAt(time).find((part) => part.type === type)?.value).join('|')
    const key = 'names.' + [...list].reduce((hash, char) => (hash * 31 + char.charCodeAt(0)) % 1679609, 0).toString(36)
    table[key] = list
    return key
  }
  /** @param {string} type @param {string} value */
  function fieldOf(type, value) {
    if (type === 'literal') return value
    if (type === 'timeZoneName') return '{timeZoneName}'
    if (type === 'year') return `{year:${value.length === 2 ? 2 : 1}}`
    if (/^\d+$/.test(value)) return `{${type}:${value.length}}`
    if (type === 'era') return `{era:${names(type, [Date.UTC(-1, 1, 3), probe])}}`
    if (type === 'month') return `{month:${names(type, Array.from({ length: 12 }, (_, month) => Date.UTC(2001, month, 3)))}}`
    if (type === 'weekday') return `{weekday:${names(type, Array.from({ length: 7 }, (_, i) => probe + (i + 1) * day))}}`
    return `{${type}:${names(type, Array.from({ length: 24 }, (_, hour) => Date.UTC(2001, 1, 3, hour, 5, 6)))}}`
  }
  return partsAt(probe).map(({ type, value, source }) => fieldOf(type, value).replace('{', source === 'endRange' ? '{>' : '{')).join('')
}

/** @param {Record<string, unknown[]>} choices @returns {Record<string, any>[]} */
const combinations = (choices) =>
  Object.entries(choices).reduce((all, [name, values]) => all.flatMap((some) => values.map((value) => ({ ...some, [name]: value }))), [{}])
/** @param {Record<string, any>} options */
const keyOf = (options) => Object.values(options).map((value) => value?.slice(0, 2) ?? '').join('.')

/** @param {Table} table @param {string} locale @param {boolean} complete */
function addDates(table, locale, complete) {
  const pattern = (/** @type {object} */ options) => patternOf(table, locale, options)
  /** How a date and a time are joined. @param {object} date @param {object} time */
  const glue = (date, time) => pattern({ ...date, ...time }).replace(pattern(date), '{date}').replace(pattern(time), '{time}')
  const cycleOf = (/** @type {object} */ options) => String(Reflect.get(formatter(locale, { hour: 'numeric', ...options }).resolvedOptions(), 'hourCycle'))
  Object.assign(table, { cycle: cycleOf({}), 'cycle.true': cycleOf({ hour12: true }), 'cycle.false': cycleOf({ hour12: false }) })

  /** @param {string} key @param {object} options @param {Record<string, number>} spans by the largest field that differs */
  function addRanges(key, options, spans) {
    for (const [field, span] of Object.entries(spans)) table[`range.${key}.${field}`] = patternOf(table, locale, options, span)
  }
  table.range = /\}([^{}]*)\{>/.exec(patternOf(table, locale, { minute: 'numeric', second: 'numeric' }, 60000))?.[1] ?? ''

  const words = ['short', 'long', 'narrow']
  for (const date of combinations({ weekday: [undefined, ...words], year: digits, month: [...digits, ...words], day: digits }).slice(1)) {
    table['date.' + keyOf(date)] = pattern(date)
    // V8 crashes on some of the other mixes with an era.
    for (const era of date.year && Boolean(date.month) === Boolean(date.day) && !(date.weekday && locale === 'de-CH') ? words : []) table['date.' + keyOf({ ...date, era })] = pattern({ ...date, era })
    if (date.month && !Object.values(date).includes('narrow') && date.year !== '2-digit') addRanges('date.' + keyOf(date), date, dateSpans)
    // These depend only on whether there is more than a weekday, and on how long the month and weekday are.
    const kind = date.year || date.month || date.day ? keyOf({ month: date.month, weekday: date.month === 'long' ? date.weekday : undefined }) : 'weekday'
    if (kind === 'weekday' || (date.year && date.day)) {
      table['glue.' + kind] = glue(date, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })
      table['zoned.' + kind] = pattern({ ...date, timeZoneName: 'short' }).replace(pattern(date), '{date}')
    }
  }
  for (const hourCycle of ['h12', 'h23']) {
    for (const time of combinations({ hour: digits, minute: digits, second: digits }).slice(1)) {
      table[`time.${hourCycle}.${keyOf(time)}`] = pattern({ ...time, hourCycle })
      if (time.hour && !time.second) addRanges(`time.${hourCycle}.${keyOf(time)}`, { ...time, hourCycle }, timeSpans)
      for (const timeZoneName of ['short', 'long', 'shortOffset']) table[`time.${hourCycle}.${keyOf(time)}.${timeZoneName}`] = pattern({ ...time, hourCycle, timeZoneName })
    }
    addRanges(`timeStyle.${hourCycle}.short`, { timeStyle: 'short', hourCycle }, timeSpans)
    for (const timeStyle of styles) table[`timeStyle.${hourCycle}.${timeStyle}`] = pattern({ timeStyle, hourCycle })
  }
  for (const dateStyle of styles) {
    table['dateStyle.' + dateStyle] = pattern({ dateStyle })
    addRanges('dateStyle.' + dateStyle, { dateStyle }, dateSpans)
    table['glue.' + dateStyle] = glue({ dateStyle }, { timeStyle: 'short' })
  }
  addZoneNames(table, locale, complete ? allZones : usualZones)
}

/** @param {string} locale @param {string} timeZone @param {string} timeZoneName @param {number} time */
const zoneName = (locale, timeZone, timeZoneName, time) => partOf(formatter(locale, { timeZone, timeZoneName }), time, 'timeZoneName')
/** @param {string} zone */
const englishNames = (zone) => winterAndSummer.map((time) => zoneName('en', zone, 'long', time))

/** Names are keyed by the English one, which zones share. @param {Table} table @param {string} locale @param {string[]} zones */
function addZoneNames(table, locale, zones) {
  table.offset = zoneName(locale, 'America/Bogota', 'shortOffset', probe).replace('5', '')
  for (const zone of zones) {
    winterAndSummer.forEach((time, season) => {
      const english = englishNames(zone)[season]
      const short = zoneName(locale, zone, 'short', time)
      if (/\d/.test(english)) return
      table['zone.long.' + english] ??= zoneName(locale, zone, 'long', time)
      if (!/\d/.test(short)) table['zone.short.' + english] ??= short
    })
  }
}

/** Each zone's English names: that of its lower offset, then that of its higher one. */
function zoneTable() {
  const hourIn = (/** @type {string} */ timeZone, /** @type {number} */ time) => Date.parse(new Date(time).toLocaleString('en-US', { timeZone }) + ' UTC') - time
  return Object.fromEntries(allZones.map((zone) => {
    const names = englishNames(zone).map((name) => (/\d/.test(name) ? '' : name))
    const southern = hourIn(zone, winterAndSummer[0]) > hourIn(zone, winterAndSummer[1])
    return [zone, (southern ? names.reverse() : names).join('|')]
  }))
}

module.exports = { addDates, zoneTable }
