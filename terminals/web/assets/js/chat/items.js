import { api } from '../api.js'
import { t } from '../i18n.js'
import { keyed } from '../key.js'
import { argumentBlocks, parsed, unmask, valueBlock } from '../parts/code.js'
import { attempt } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { between, duration, stopwatch, timeTag } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { prose } from '../parts/markup.js'
import { badge, copyButton } from '../parts/widgets.js'
import { questionCard } from './question.js'

/**
 * What is known of a call beside its item.
 * @typedef {{ result?: Item, status: string, progress?: string }} CallState
 * @typedef {(item: Item, call: Call) => CallState} StateOf
 */

/** @type {Record<string, string>} */
const kindNames = { send: t('Message'), reminder: t('Reminder'), notice: t('Notice'), digest: t('Digest') }

/** @param {Item} item @param {StateOf} stateOf */
export function drawItem(item, stateOf) {
  if (item.kind === 'user') return userMessage(item)
  if (item.kind === 'event') return h('a.event-mark', { href: `#/monitor/events/${item.event}` }, icon('bolt'), h('code', {}, item.text), timeTag(item.time))
  if (item.question) return questionCard({ ...item.question, text: item.question.text || (item.text ?? '') }, item.time)
  if (item.failed) return failure(item)
  if (kindNames[item.kind]) {
    return h('article.outbox-message.card', {}, h('header', {}, icon(item.kind === 'send' ? 'send' : 'bell'), kindNames[item.kind], timeTag(item.time)), prose(item.content))
  }
  const { silent } = item
  return h('article.answer', {},
    item.reasoning && reasoningFold(t('Reasoning'), h('div.reasoning-text', {}, item.reasoning.trim())),
    silent ? h('p.muted', {}, t('The model saw no need to tell you.')) : item.content && prose(item.content),
    item.calls ? callPanels(item, item.calls, stateOf) : !silent && h('footer', {}, copyButton(() => item.text ?? ''), timeTag(item.time)))
}

/** @param {Child} label @param {HTMLElement} text */
export const reasoningFold = (label, text) => fold('reasoning', { class: 'minor reasoning' }, [icon('chevron'), label], () => text)

/** @param {Pick<Item, 'text' | 'files' | 'images'>} item */
export function userMessage({ text, files = [], images = [] }) {
  const attached = files.map((file) => {
    const address = `api/files/${encodeURIComponent(file.id)}`
    return file.image ? picture(address, file.name) : h('a.chip', { href: keyed(address), download: file.name }, icon('file'), h('span', {}, unmask(file.name)))
  })
  return h('article.said', {}, attached.length + images.length > 0 && h('div.attached', {}, attached, images.map((address) => picture(address))), text && h('div.bubble', {}, text))
}

/** @param {string} address @param {string} name */
export const picture = (address, name = t('Image')) => h('a.picture', { href: keyed(address), target: '_blank' }, h('img', { src: keyed(address), alt: name, loading: 'lazy' }))

/** @param {Item} item */
function failure(item) {
  const retry = h('button', { onclick: () => attempt(() => api('events/retry', { id: item.event }).then(() => retry.remove())) }, icon('retry'), t('Retry'))
  return h('article.alert.failed', {}, icon('alert'), h('div', {}, prose(item.content), retry))
}

/** @param {Item} item @param {Call[]} calls @param {StateOf} stateOf */
function callPanels(item, calls, stateOf) {
  let began = item.time
  return calls.map((call, i) => {
    // A call begins when the one before has ended, unless both only read.
    if (i > 0 && !(call.read_only && calls[i - 1].read_only)) began = stateOf(item, calls[i - 1]).result?.time ?? began
    return callPanel(call, stateOf(item, call), began)
  })
}

/** @param {Call} call @param {CallState} state @param {string} began */
function callPanel(call, { result, status, progress }, began) {
  const firstText = Object.values(parsed(call.args) ?? {}).find((value) => typeof value === 'string')
  const summary = [
    icon('chevron'), h('span.name', {}, call.server && h('span.muted', {}, `${call.server}.`), call.name),
    h('span.gist', {}, unmask(progress || firstText?.slice(0, 200) || '')),
    h('span.took', {}, result ? !result.late && !result.denied && duration(between(began, result.time)) : status === 'running' && stopwatch(began)), badge(status),
  ]
  return fold(`call-${call.id}`, { class: 'panel call' }, summary, () => [
    argumentBlocks(call.args, t('Arguments')),
    result && (!result.late || result.late.text) && [valueBlock((result.late ?? result).text ?? '', status === 'failed' ? t('Error') : t('Result')), result.images && h('div.attached', {}, result.images.map((address) => picture(address)))],
  ])
}

/** Names a call across a whole session. @param {Item} item the call's own, or its result @param {string | undefined} id */
export const callKey = (item, id) => `${item.turn}/${id}`

/** @param {Item | undefined} result @param {string} otherwise */
export function callStatus(result, otherwise) {
  if (!result) return otherwise
  if (result.late) return result.late.status
  if (result.denied) return 'denied'
  return result.failed ? 'failed' : 'done'
}
