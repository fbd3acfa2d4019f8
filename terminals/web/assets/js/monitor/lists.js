import { api } from '../api.js'
import { t } from '../i18n.js'
import { showApprovals } from '../parts/approval.js'
import { colour, unmask } from '../parts/code.js'
import { attempt } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { timeTag } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { badge, emptyState } from '../parts/widgets.js'
import { watch } from '../socket.js'

/**
 * A table that gives way to an empty state.
 * @template {{ key: unknown }} T
 * @param {string[]} headings
 * @param {HTMLElement} empty
 * @param {(row: T) => Child[]} cells
 */
function table(headings, empty, cells) {
  const body = h('tbody')
  const filled = h('div.card', { hidden: true }, h('table.list', {}, h('thead', {}, h('tr', {}, headings.map((heading) => h('th', {}, heading)))), body))
  empty.hidden = true
  return {
    node: h('div.sheet', {}, filled, empty),
    /** @param {T[]} rows */
    show(rows) {
      keyed(body, rows, (row) => h('tr', {}, cells(row).map((cell) => h('td', {}, cell))))
      filled.hidden = rows.length === 0
      empty.hidden = rows.length > 0
    },
  }
}

/** @returns {Page} */
export function approvalsTab() {
  const cards = h('div.items')
  const empty = emptyState('shield', t('Nothing awaits your approval'), h('p', {}, t('When the model wants to do something risky, it asks here and in your chat.')))
  watch({ view: '' }, () => {})
  return {
    node: h('div.sheet', {}, cards, empty),
    onStatus({ requests }) {
      showApprovals(cards, requests)
      empty.hidden = requests.length > 0
    },
  }
}

/** @returns {Page} */
export function timersTab() {
  const empty = emptyState('clock', t('No timers'), h('p', {}, t('Ask for a reminder in the chat, or put every() in the policy.')))
  const { node, show } = table([t('Next'), t('What'), t('Repeats'), ''], empty,
    (/** @type {{ key: number | string, due: string, message: string, cron?: string }} */ { key, due, message, cron }) => [
      timeTag(due), message, cron ? h('code', {}, cron) : h('span.muted', {}, t('Once')),
      typeof key === 'number' && h('button', { onclick: () => attempt(() => api('timers/cancel', { id: key })) }, t('Cancel')),
    ])
  watch({ view: 'timers' }, (/** @type {{ timers: Timer[], schedules: Record<string, string> }} */ { timers, schedules }) => show([
    ...timers.map((timer) => ({ ...timer, key: timer.id })),
    ...Object.entries(schedules).map(([key, due]) => ({ key, due, message: t('Scheduled handler'), cron: key.replace(/ @Local$/, '') })),
  ].sort((a, b) => a.due.localeCompare(b.due))))
  return { node }
}

/** @returns {Page} */
export function outboxTab() {
  const empty = emptyState('send', t('Nothing has been sent'), h('p', {}, t('Answers, reminders and the messages of send() pass through here.')))
  const { node, show } = table([t('Status'), t('Message'), t('To'), t('Time')], empty, (/** @type {OutboxMessage & { key: number }} */ message) => [
    badge(message.status),
    [h('div.clamp', {}, message.text), message.error && h('small.error', {}, message.error)],
    message.chat ? h('code', {}, message.chat) : h('span.muted', {}, t('No way to the owner yet')), timeTag(message.time),
  ])
  watch({ view: 'outbox' }, (/** @type {OutboxMessage[]} */ messages) => show(messages.map((message) => ({ ...message, key: message.id }))))
  return { node }
}

/** @returns {Page} */
export function stateTab() {
  const empty = emptyState('database', t('No keys'), h('p', {}, t('What the policy and the plugins keep with state.set() shows here.')))
  const { node, show } = table([t('Key'), t('Value'), t('Kept by')], empty, (/** @type {{ key: string, entry: StateEntry }} */ { entry }) =>
    [h('code', {}, unmask(entry.key)), h('code.value', {}, colour(unmask(entry.value), 'json')), h('span.muted', {}, entry.space || t('Policy'))])
  const search = h('input', { type: 'search', placeholder: t('Key'), 'aria-label': t('Filter by key'), oninput: look })
  function look() {
    watch({ view: 'state', search: search.value }, (/** @type {StateEntry[]} */ entries) => show(entries.map((entry) => ({ key: `${entry.space} ${entry.key}`, entry }))))
  }
  look()
  node.prepend(h('label.search', {}, icon('search'), search))
  return { node }
}
