import { api } from '../api.js'
import { t } from '../i18n.js'
import { codeBlock, unmask } from '../parts/code.js'
import { field, formDialog } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { between, count, duration, timeTag } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { badge, emptyState, segments } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { chart, figures, legend } from './chart.js'
import { traceView } from './trace.js'

/** More new rows than this in one frame would run away from under the pointer, so the list holds still. */
const burst = 3

/** @param {string[]} path @returns {Page} */
export function eventsTab(path) {
  const view = { view: 'events', filter: '', search: '', before: 0, hours: 1, event: Number(path[0]) || 0 }
  /** @type {EventRow[]} */
  let rows = []
  let held = false

  /** @param {Partial<typeof view>} change */
  const look = (change) => watch(Object.assign(view, change), show)
  /** @param {Partial<typeof view>} change */
  const lookAnew = (change) => {
    rows = []
    held = false
    look({ before: 0, ...change })
  }

  const [numbers, graph, vacant, trace] = [h('div'), h('div'), h('div'), h('div.trace-pane.card')]
  const list = h('div.rows', { onpointerleave: () => held && lookAnew({}) })
  const newer = h('button.newer', { hidden: true, onclick: () => lookAnew({}) })
  const older = h('button.quiet.older', { hidden: true, onclick: () => lookAnew({ before: rows.at(-1)?.id }) }, t('Older events'), icon('down'))
  const search = h('input', { type: 'search', placeholder: t('Type'), 'aria-label': t('Filter by type'), oninput: () => lookAnew({ search: search.value.trim() }) })
  const filters = segments([['', t('All')], ['unfinished', t('In progress')], ['failed', t('Failed')], ['model', t('Model')]], '', (filter) => lookAnew({ filter }))
  const ranges = segments([[1, t('{0} h', 1)], [24, t('{0} h', 24)], [168, t('7 days')]], 1, (hours) => look({ hours }))
  const node = h('div.events', {},
    h('section.overview.card', {}, numbers, h('div.plot', {}, h('header', {}, legend(), ranges), graph)),
    h('section.event-list.card', {},
      h('header', {}, filters, h('label.search', {}, icon('search'), search), h('button', { id: 'emit', title: t('Test event'), onclick: sendEvent }, icon('plus'), h('span', {}, t('Test event')))),
      h('div.listing', {}, newer, list, vacant, older)),
    trace)

  /** @param {EventsFrame} frame */
  function show(frame) {
    keyed(numbers, [{ key: 0, ...frame.summary }], figures)
    keyed(graph, [{ key: 0, buckets: frame.summary.chart }], ({ buckets }) => chart(buckets))
    node.classList.toggle('tracing', view.event > 0)
    keyed(trace, view.event ? [{ key: view.event, trace: frame.trace }] : [], (one) => traceView(one.trace))
    const top = rows[0]?.id
    if (top && !view.before && list.matches(':hover, :has(:focus-visible)') && frame.rows.filter((row) => row.id > top).length > burst) {
      held = true
      return look({ before: top + 1 })
    }
    rows = frame.rows
    keyed(list, rows.map((row) => ({ ...row, key: row.id, open: row.id === view.event })), eventRow)
    keyed(vacant, rows.length ? [] : [{ key: frame.last === 0 }], ({ key }) => (key ? firstEvent() : emptyState('search', t('No such events'))))
    older.hidden = !frame.more
    newer.hidden = !view.before
    newer.replaceChildren(icon('up'), t('{0} newer', count(frame.last - view.before + 1)))
  }

  look({})
  return {
    node,
    open([id]) {
      look({ event: Number(id) || 0 })
      return true
    },
  }
}

/** @param {EventRow & { open: boolean }} row */
function eventRow(row) {
  return h('a.row', { href: `#/monitor/events/${row.id}`, 'aria-current': row.open && 'true' },
    badge(row.status),
    h('span.type', {}, h('span', {}, unmask(row.type)), row.model && h('span.model', { title: t('Used the model') }, icon('spark'))),
    h('span.gist', {}, unmask(row.preview)),
    h('span.took', {}, row.finished && duration(between(row.time, row.finished))),
    timeTag(row.time))
}

function firstEvent() {
  const address = new URL('event/hello', location.href).href
  return emptyState('bolt', t('No events yet'),
    h('p', {}, t('Send a test event, or point a webhook here. The agent printed the event token at its start.')),
    codeBlock(`curl -H "Authorization: Bearer $EVENT_TOKEN" \\\n  -d '{"text":"hello world"}' ${address}`, 'sh', ''))
}

function sendEvent() {
  formDialog(t('Test event'), t('Send'), [
    field(t('Type'), h('input.mono', { name: 'type', value: 'webhook.hello', required: true, spellcheck: 'false' })),
    field(t('Data'), h('textarea.mono', { name: 'data', rows: 6, spellcheck: 'false' }, '{ "text": "hello world" }'), t('It is handled like any other event.')),
  ], async (form) => {
    location.hash = `#/monitor/events/${await api('events/add', form)}`
  })
}
