import { api } from '../api.js'
import { callStatus, drawItem } from '../chat/items.js'
import { t } from '../i18n.js'
import { unmask, valueBlock } from '../parts/code.js'
import { attempt } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { between, clock, count, dollars, duration, stopwatch } from '../parts/format.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, badge, emptyState } from '../parts/widgets.js'

/** @param {Trace | null} trace */
export function traceView(trace) {
  const close = iconButton('close', t('Close'), () => (location.hash = '#/monitor/events'))
  if (!trace) return h('article.trace', {}, h('header', {}, h('div'), close), emptyState('search', t('There is no such event')))
  const { id } = trace
  const statuses = [trace.status, ...trace.handlers.map((handler) => handler.status)]
  /** @param {string} action @param {string} name @param {string} label @param {string[]} from */
  const control = (action, name, label, from) => from.some((status) => statuses.includes(status)) &&
    h('button', { id: action, onclick: () => attempt(() => api(`events/${action}`, { id })) }, icon(name), label)
  const facts = [`#${id}`, clock(trace.time), trace.chat, trace.due && t('due {0}', clock(trace.due))]
  return h('article.trace', {},
    h('header', {},
      h('div', {}, h('h2', {}, h('span', {}, unmask(trace.type)), badge(trace.status)), h('p.muted', {}, facts.filter(Boolean).join(' · '))),
      control('retry', 'retry', t('Retry'), ['failed', 'waiting', 'dropped']), control('drop', 'trash', t('Drop'), ['pending', 'running', 'waiting', 'failed']), close),
    h('ol.flow', {},
      node('event', 'bolt', 'event', [h('span.name', {}, t('Event')), gist(trace.data)],
        () => [valueBlock(trace.data, t('Data')), trace.query && valueBlock(trace.query, t('Query')),
          trace.files && valueBlock(trace.files, t('Files')), trace.headers && valueBlock(trace.headers, t('Headers'))], trace.handlers.every(({ steps }) => steps.length === 0)),
      trace.handlers.map(handlerNodes)))
}

/** @param {string | undefined} text */
const gist = (text) => h('span.gist', {}, unmask(text?.slice(0, 200) ?? ''))

/**
 * One stop on the line through a trace.
 * @param {string} key @param {string} name its icon @param {string} kind @param {Child} summary @param {() => Child} content @param {boolean} [open]
 */
const node = (key, name, kind, summary, content, open) =>
  h('li', { class: kind }, h('span.tile', {}, icon(name)), fold(key, { class: 'panel', open }, [summary, icon('chevron')], content))

/** @param {Handler} handler */
function handlerNodes(handler) {
  const { steps, sends = [], emits = [], result } = handler
  const facts = [handler.key && t('lane {0}', handler.key), handler.failed_tries && t('failed tries: {0}', handler.failed_tries)].filter(Boolean)
  return [
    h('li.handler', {}, h('span.tile', {}, icon('code')), h('div', {},
      h('h3', {}, h('span.name', {}, handler.handler || t('No handler')), gist(facts.join(' · ')), badge(handler.status)),
      handler.error && alertBox(handler.status === 'failed' ? 'failed' : 'waiting', handler.error))),
    steps.map((step, i) => stepNode(`${handler.handler} ${i}`, step, handler)),
    handler.hidden > 0 && h('li.muted', {}, h('span'), t('{0} more calls; mcp-agent events show has them all.', handler.hidden)),
    sends.map(({ text, to, status, reason }, i) => node(`${handler.handler} send ${i}`, 'send', 'send',
      [h('span.name', {}, to ? t('Send to {0}', to) : t('Send to the owner')), gist(text), status && status !== 'sent' && badge(status)],
      () => [reason && alertBox(status === 'failed' ? 'failed' : 'waiting', reason), h('p.send-text', {}, text)])),
    emits.map((emit, i) => node(`${handler.handler} emit ${i}`, 'bolt', 'emit',
      [h('span.name', {}, emit.type ? t('Emit') : t('Cancel')), gist(emit.type ?? emit.key), Boolean(emit.delay) && h('span.took', {}, t('in {0}', duration(Number(emit.delay) * 1000)))],
      () => valueBlock(JSON.stringify(emit), ''))),
    result && result !== 'null' && node(`${handler.handler} result`, 'check', 'result', [h('span.name', {}, t('Result')), gist(result)], () => valueBlock(result, '')),
  ]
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
