import { locale, t } from '../i18n.js'
import { h } from './dom.js'

const whole = new Intl.NumberFormat(locale)
const short = new Intl.NumberFormat(locale, { notation: 'compact', maximumFractionDigits: 1 })
const today = new Intl.DateTimeFormat(locale, { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' })
const minute = new Intl.DateTimeFormat(locale, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })
const otherDay = new Intl.DateTimeFormat(locale, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit', hourCycle: 'h23' })
const otherYear = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' })

/** @param {number} value */
export const count = (value) => (value < 100_000 ? whole : short).format(value)

/** Dollars, with the digits that a fraction of a cent needs. @param {number} value */
export const dollars = (value) => `$${value.toFixed(value > 0 && value < 1 ? 4 : 2)}`

/** @param {Spend} spend */
export const tokensOf = (spend) => spend.input_tokens + spend.output_tokens

/** It is '' if no call had a price, and a lower bound if some had none. @param {Spend} spend */
export const costOf = ({ cost, unpriced_calls: unpriced }) => (cost > 0 ? `${unpriced ? '≥ ' : ''}${dollars(cost)}` : '')

/** A time, with its date unless that is today. @param {string | number} time @param {Intl.DateTimeFormat} [ofToday] */
export function clock(time, ofToday = today) {
  const date = new Date(time)
  const now = new Date()
  return (date.toDateString() === now.toDateString() ? ofToday : date.getFullYear() === now.getFullYear() ? otherDay : otherYear).format(date)
}

/** @param {string} time */
export const roughClock = (time) => clock(time, minute)

/** @param {string | number} time */
export const timeTag = (time) => h('time', { datetime: new Date(time).toISOString() }, clock(time))

/** @param {number} milliseconds */
export function duration(milliseconds) {
  if (milliseconds < 1000) return t('{0} ms', Math.max(0, Math.round(milliseconds)))
  if (milliseconds < 60_000) return t('{0} s', (milliseconds / 1000).toFixed(1))
  if (milliseconds < 3_600_000) return t('{0} min', Math.round(milliseconds / 60_000))
  if (milliseconds < 2 * 86_400_000) return t('{0} h', (milliseconds / 3_600_000).toFixed(1))
  return t('{0} days', Math.round(milliseconds / 86_400_000))
}

/** @param {string} from @param {string} to */
export const between = (from, to) => Date.parse(to) - Date.parse(from)

/** The time since a moment, which keeps counting. @param {string} since */
export const stopwatch = (since) => h('span.stopwatch', { 'data-since': since }, elapsed(since))

/** @param {string} since */
function elapsed(since) {
  const seconds = Math.floor((Date.now() - Date.parse(since)) / 1000)
  return seconds < 1 ? '' : seconds < 60 ? t('{0} s', seconds) : duration(seconds * 1000)
}

setInterval(() => {
  for (const node of document.getElementsByClassName('stopwatch')) node.textContent = elapsed(node.getAttribute('data-since') ?? '')
}, 1000)
