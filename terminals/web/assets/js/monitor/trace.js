import { api } from '../api.js'
import { callStatus, drawItem } from '../chat/items.js'
import { t } from '../i18n.js'
import { unmask, valueBlock } from '../parts/code.js'
import { attempt } from '../parts/dialog.js'
import { fold, h, keyed } from '../parts/dom.js'
import { between, clock, costOf, count, dollars, duration, stopwatch, timeTag, tokensOf } from '../parts/format.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, badge, emptyState } from '../parts/widgets.js'
import { eventAddress, query } from './address.js'
import { waitNames, waitOutcome, waitSubject } from './waits.js'

/** Draws an event's trace. Its buttons stay as they are while the rest changes. @param {HTMLElement} pane @param {number} id @param {Trace | null} trace */
export function showTrace(pane, id, trace) {
  const statuses = trace ? [trace.status, ...trace.handlers.map((handler) => handler.status)] : []
  const head = { key: `head ${id}`, id, facts: trace && { type: trace.type, time: trace.time, status: trace.status, chat: trace.chat, due: trace.due }, statuses }
  const flow = { key: `flow ${id}`, trace, filters: query() }
  keyed(pane, id ? [head, flow] : [], (part) => ('trace' in part ? traceFlow(part.trace) : traceHead(part.id, part.facts, part.statuses)))
}

/** @param {number} id @param {Pick<Trace, 'type' | 'time' | 'status' | 'chat' | 'due'> | null} event @param {string[]} statuses its own and its handlers' */
function traceHead(id, event, statuses) {
  const close = iconButton('close', t('Close'), () => (location.hash = eventAddress()))
  if (!event) return h('header', {}, h('div'), close)
  /** Each keeps its place, so that neither comes where the other was. @param {string} action @param {string} name @param {string} label @param {string[]} from */
  const control = (action, name, label, from) =>
    h('button', { id: action, disabled: !from.some((status) => statuses.includes(status)), onclick: () => attempt(() => api(`events/${action}`, { id })) }, icon(name), label)
  const facts = [`#${id}`, clock(event.time), event.chat, event.due && t('due {0}', clock(event.due))]
  return h('header', {},
    h('div', {}, h('h2', {}, h('span', {}, unmask(event.type)), badge(event.status)), h('p.muted', {}, facts.filter(Boolean).join(' · '))),
    statuses.some((status) => status !== 'done') &&
      [control('retry', 'retry', t('Retry'), ['failed', 'waiting', 'dropped']), control('drop', 'trash', t('Drop'), ['pending', 'running', 'waiting', 'sleeping', 'failed'])],
    close)
}

/** @param {Trace | null} trace */
function traceFlow(trace) {
  if (!trace) return emptyState('search', t('There is no such event'))
  return h('ol.flow', {},
    node('event', 'bolt', 'event', [h('span.name', {}, t('Event')), gist(trace.data)],
      () => [valueBlock(trace.data, t('Data')), trace.query && valueBlock(trace.query, t('Query')),
        trace.files && valueBlock(trace.files, t('Files')), trace.headers && valueBlock(trace.headers, t('Headers'))],
      trace.handlers.every(({ steps, waits }) => steps.length + waits.length === 0)),
    trace.retried.map(retriedNode), trace.handlers.map((handler) => handlerNodes(handler, trace.id)))
}

/** A failure that the owner has retried. @param {Handler} handler @param {number} index */
function retriedNode(handler, index) {
  return node(`retried ${index}`, 'retry', 'retried', [h('span.name', {}, t('Failed, then retried')), gist(`${handler.handler} · ${handler.error}`), handler.finished && timeTag(handler.finished)],
    () => [alertBox('failed', handler.error), handler.steps.length > 0 && h('ol.flow', {}, handler.steps.map((step, i) => stepNode(`retried ${index} ${i}`, step, handler)))])
}

/** @param {string | undefined} text */
const gist = (text) => h('span.gist', {}, unmask(text?.slice(0, 200) ?? ''))

/**
 * One stop on the line through a trace.
 * @param {string} key @param {string} name its icon @param {string} kind @param {Child} summary @param {() => Child} content @param {boolean} [open]
 */
const node = (key, name, kind, summary, content, open) =>
  h('li', { class: kind }, h('span.tile', {}, icon(name)), fold(key, { class: 'panel', open }, [summary, icon('chevron')], content))

/** @param {Handler} handler @param {number} event */
function handlerNodes(handler, event) {
  const { steps, waits, sends = [], emits = [], result, batch, usage } = handler
  const facts = [
    handler.key && t('lane {0}', handler.key), handler.failed_tries && t('failed tries: {0}', handler.failed_tries),
    usage && t('{0} tokens', count(tokensOf(usage))), usage && costOf(usage),
  ].filter(Boolean)
  const stops = [
    ...steps.map((step, i) => ({ time: step.started, node: stepNode(`${handler.handler} ${i}`, step, handler) })),
    ...waits.map((wait) => ({ time: wait.started, node: waitNode(wait) })),
  ]
  return [
    h('li.handler', {}, h('span.tile', {}, icon('code')), h('div', {},
      h('h3', {}, h('span.name', {}, handler.handler || t('No handler')), gist(facts.join(' · ')), badge(handler.status)),
      batch && h('p.batch.muted', {}, t('One batch of {0} events.', count(batch.events)), ' ',
        batch.first !== event && h('a.link', { href: eventAddress(batch.first) }, t('The first is #{0}.', batch.first))),
      handler.error && alertBox(handler.status === 'failed' ? 'failed' : 'waiting', handler.error))),
    stops.sort((a, b) => a.time.localeCompare(b.time)).map((stop) => stop.node),
    handler.hidden > 0 && h('li.muted', {}, h('span'), t('{0} more calls and waits; mcp-agent events show has them all.', handler.hidden)),
    sends.map(({ text, to, status, reason }, i) => node(`${handler.handler} send ${i}`, 'send', 'send',
      [h('span.name', {}, to ? t('Send to {0}', to) : t('Send to the owner')), gist(text), status && status !== 'sent' && badge(status)],
      () => [reason && alertBox(status === 'failed' ? 'failed' : 'waiting', reason), h('p.send-text', {}, text)])),
    emits.map((emit, i) => node(`${handler.handler} emit ${i}`, 'bolt', 'emit',
      [h('span.name', {}, emit.type ? t('Emit') : t('Cancel')), gist(emit.type ?? emit.key), Boolean(emit.delay) && h('span.took', {}, t('in {0}', duration(Number(emit.delay) * 1000)))],
      () => valueBlock(JSON.stringify(emit), ''))),
    result && result !== 'null' && node(`${handler.handler} result`, 'check', 'result', [h('span.name', {}, t('Result')), gist(result)], () => valueBlock(result, '')),
  ]
}

/** @param {Wait} wait */
function waitNode(wait) {
  const open = !wait.ended && !wait.withdrawn
  return node(`wait ${wait.id}`, wait.kind === 'ask' ? 'chat' : 'clock', open ? 'wait open' : 'wait',
    [h('span.name', {}, waitNames[wait.kind]), gist(waitSubject(wait.kind, wait.args)), h('span.outcome-of-wait', {}, waitOutcome(wait))],
    () => [
      Boolean(wait.event) && h('a.link', { href: eventAddress(wait.event) }, waitOutcome(wait)),
      open && wait.kind === 'ask' && h('a.link', { href: '#/monitor/approvals' }, t('Answer it under Approvals')),
      h('p.muted', {}, t('since {0}', clock(wait.started)), wait.ended && ` · ${duration(between(wait.started, wait.ended))}`),
      valueBlock(wait.args, t('Arguments')),
    ])
}

/** @param {string} key @param {Step} step @param {Handler} handler */
function stepNode(key, step, handler) {
  const running = !step.finished && handler.status === 'running'
  const summary = [
    h('span.name', {}, unmask(step.name)), gist(step.tokens ? spent(step) : step.error ?? step.answer), span(step, handler.steps),
    h('span.took', {}, step.finished ? duration(between(step.started, step.finished)) : running ? stopwatch(step.started) : t('No result')),
  ]
  const name = { turn: 'spark', fetch: 'globe' }[step.kind] ?? 'tools'
  return node(key, name, step.error ? 'failed' : step.kind, summary, () => [
    step.items ? turnItems(step.items, running) : [valueBlock(step.args, t('Arguments')), step.answer && valueBlock(step.answer, t('Result'))],
    step.cut && h('p.muted', {}, t('The turn has more messages than are shown here.')),
    step.error && alertBox('failed', step.error),
  ])
}

/** @param {Step} step */
const spent = ({ tokens = 0, cost }) => [t('{0} tokens', count(tokens)), cost && dollars(cost)].filter(Boolean).join(' · ')

/** Shows where a step lies in its handler's time. @param {Step} step @param {Step[]} steps */
function span(step, steps) {
  const start = steps[0].started
  const whole = Math.max(...steps.map((other) => between(start, other.finished ?? other.started)), 1)
  const bar = h('span')
  bar.style.left = `min(${(100 * Math.max(0, between(start, step.started))) / whole}%, 100% - 3px)`
  bar.style.width = `${(100 * between(step.started, step.finished ?? step.started)) / whole}%`
  return h('span.span', {}, bar)
}

/** @param {Item[]} items @param {boolean} running */
function turnItems(items, running) {
  /** @type {import('../chat/items.js').StateOf} */
  const stateOf = (_, call) => {
    const result = items.find((item) => item.call === call.id)
    return { result, status: callStatus(result, running ? 'running' : 'unknown') }
  }
  return h('div.items', {}, items.filter((item) => item.kind !== 'result').map((item) => drawItem(item, stateOf)))
}
