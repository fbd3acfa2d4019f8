import { api } from '../api.js'
import { questionCard } from '../chat/question.js'
import { t } from '../i18n.js'
import { approvalCard, eventLine } from '../parts/approval.js'
import { codeBlock, colour, unmask, valueBlock } from '../parts/code.js'
import { attempt, showDialog } from '../parts/dialog.js'
import { h } from '../parts/dom.js'
import { count, timeTag } from '../parts/format.js'
import { steadyList } from '../parts/guard.js'
import { badge, emptyState, segments } from '../parts/widgets.js'
import { eventAddress, recall, remember } from './address.js'
import { growingList, searchBox, table } from './table.js'
import { waitNames, waitSubject } from './waits.js'

/** @param {number | undefined} id */
const eventLink = (id) => Boolean(id) && h('a.link', { href: eventAddress(id) }, `#${id}`)

/** Follows a text that has been cut. @param {string} title @param {() => Promise<Child>} whole */
const showAll = (title, whole) => h('button.link.show-all', { onclick: () => attempt(async () => showDialog(title, await whole())) }, t('Show all'))

/** Requests for approval, and the handlers' questions. @returns {Page} */
export function approvalsTab() {
  /** @type {Approval[]} */
  let requests = []
  /** @type {QuestionRow[]} */
  let questions = []
  const cards = h('div.items')
  const showCards = steadyList(cards, (/** @type {{ key: string, request: Approval } | { key: string, question: QuestionRow }} */ entry) =>
    ('request' in entry ? approvalCard(entry.request) : namedQuestion(entry.question)))
  const empty = emptyState('shield', t('Nothing awaits your approval'), h('p', {}, t('When the model wants to do something risky, or a handler has a question, it asks here and in your chat.')))

  function show() {
    showCards([...requests.map((request) => ({ key: `request ${request.id}`, request })), ...questions.map((question) => ({ key: `question ${question.id}`, question }))])
    empty.hidden = requests.length + questions.length > 0
  }

  const { more, look } = growingList('questions', (/** @type {Listing<QuestionRow>} */ { rows }) => {
    questions = rows
    show()
  })
  look()
  return {
    node: h('div.sheet', {}, cards, empty, more),
    onStatus(status) {
      requests = status.requests
      show()
    },
  }
}

/** @param {QuestionRow} question */
function namedQuestion(question) {
  const card = questionCard({ ...question, status: 'open' }, question.time)
  card.firstElementChild?.after(eventLine({ id: question.event, type: question.type }))
  return card
}

/** @returns {Page} */
export function timersTab() {
  const empty = emptyState('clock', t('No timers'), h('p', {}, t('Ask for a reminder in the chat, or put every() in the policy.')))
  const { nodes, show } = table([t('Next'), t('What'), t('Repeats'), ''], empty, timerCells)
  const { more, look } = growingList('timers', (/** @type {Listing<Upcoming>} */ { rows }) => show(rows))
  look()
  return { node: h('div.sheet.timers', {}, nodes, more) }
}

/** @param {Upcoming} row */
function timerCells({ kind, due, text = '', handler, emit_key: emitKey, cron, zone, timer, event }) {
  const name = { timer: t('Timer'), schedule: t('Scheduled handler'), emit: t('Delayed event') }[kind] ?? waitNames[kind]
  const repeats = kind === 'schedule' ? handler : cron
  const cancel = () => attempt(() => (timer ? api('timers/cancel', { id: timer }) : api('events/drop', { id: event })))
  return [
    due ? timeTag(due) : h('span.muted', {}, t('No timeout')),
    [h('div.clamp', {}, h('span.tag', {}, name), ' ', kind in waitNames ? waitSubject(kind, text) : unmask(text)),
      Boolean(event) && h('small.muted', {}, eventLink(event), ' ', handler ?? emitKey)],
    repeats ? [h('code', {}, repeats), h('small.muted.zone', {}, zone === 'Local' ? t('the agent’s time zone') : zone)] : h('span.muted', {}, t('Once')),
    (kind === 'timer' || kind === 'emit') && h('button', { onclick: cancel }, t('Cancel')),
  ]
}

/** @returns {Page} */
export function outboxTab() {
  const empty = emptyState('send', t('No such messages'), h('p', {}, t('Answers, reminders and the messages of send() pass through here.')))
  const { nodes, show } = table([t('Status'), t('Message'), t('To'), t('Time')], empty, (/** @type {OutboxMessage & { key: number }} */ message) => [
    badge(message.status),
    [h('div.clamp', {}, message.text, message.cut && '…'), message.cut && showAll(t('Message'), async () => codeBlock(await api(`outbox?id=${message.id}`), '', '')),
      message.reason && h('small.error', {}, message.reason)],
    message.chat ? h('code', {}, message.chat) : h('span.muted', {}, t('No way to the owner yet')), [timeTag(message.time), ' ', eventLink(message.event)],
  ])
  const [unsent, failed] = [h('span.tag.asking'), h('span.tag.failed')]
  const { more, look } = growingList('outbox', (/** @type {Listing<OutboxMessage> & { unsent: number, failed: number }} */ frame) => {
    unsent.textContent = frame.unsent ? t('{0} not sent yet', count(frame.unsent)) : ''
    failed.textContent = frame.failed ? t('{0} given up', count(frame.failed)) : ''
    show(frame.rows.map((message) => ({ ...message, key: message.id })))
  })
  const filters = segments([['', t('All')], ['unsent', t('Waiting')], ['failed', t('Failed')]], recall('filter'), (filter) => {
    remember({ filter })
    look({ filter })
  })
  look({ filter: recall('filter') })
  return { node: h('div.sheet', {}, h('header.filters', {}, filters, unsent, failed), nodes, more) }
}

/** @returns {Page} */
export function stateTab() {
  const empty = emptyState('database', t('No keys'), h('p', {}, t('What the policy and the plugins keep with state.set() shows here.')))
  const { nodes, show } = table([t('Key'), t('Value'), t('Expires'), t('Kept by')], empty, (/** @type {{ key: string, entry: StateEntry }} */ { entry }) => [
    h('code', {}, unmask(entry.key)),
    [h('code.value', {}, colour(unmask(entry.value), 'json'), entry.cut && '…'),
      entry.cut && showAll(entry.key, async () => valueBlock(await api(`state?${new URLSearchParams({ space: entry.space ?? '', name: entry.key })}`), ''))],
    entry.expires && timeTag(entry.expires), h('span.muted', {}, entry.space || t('Policy')),
  ])
  const { more, look } = growingList('state', (/** @type {Listing<StateEntry>} */ { rows }) => show(rows.map((entry) => ({ key: `${entry.space} ${entry.key}`, entry }))))
  const search = searchBox(t('Key'), t('Filter by key'), recall('search'), (text) => {
    remember({ search: text })
    look({ search: text })
  })
  look({ search: recall('search') })
  return { node: h('div.sheet', {}, search, nodes, more) }
}
