import { api } from '../api.js'
import { t } from '../i18n.js'
import { codeBlock, unmask } from '../parts/code.js'
import { field, formDialog } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { between, count, duration, timeTag } from '../parts/format.js'
import { steadyList } from '../parts/guard.js'
import { icon } from '../parts/icons.js'
import { badge, emptyState, segments } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { eventAddress, query, recall, remember } from './address.js'
import { chart, figures, legend } from './chart.js'
import { pageRows, searchBox } from './table.js'
import { showTrace } from './trace.js'

/** @param {string[]} path @returns {Page} */
export function eventsTab(path) {
  const view = { view: 'events', filter: recall('filter'), search: recall('search'), hours: Number(recall('hours')) || 1, before: 0, rows: pageRows, event: Number(path[0]) || 0 }
  let [top, unsearched, filters] = [0, 0, query()]
  /** New rows would push the others down, so under the mouse the list stops at the one that is on top. */
  let held = false

  /** @param {Partial<typeof view>} change */
  function look(change) {
    watch(Object.assign(view, change), show)
    remember({ filter: view.filter, search: view.search, hours: view.hours === 1 ? 0 : view.hours })
    filters = query()
  }

  /** @param {Partial<typeof view>} change */
  function lookAnew(change) {
    top = 0
    held = false
    showRows([])
    look({ before: 0, rows: pageRows, ...change })
  }

  function release() {
    if (!held) return
    held = false
    look({ before: 0 })
  }

  const [numbers, graph, vacant, trace] = [h('div'), h('div'), h('div'), h('article.trace-pane.trace.card')]
  const list = h('div.rows', { onpointerleave: release })
  const showRows = steadyList(list, eventRow)
  const newer = h('button.newer', { hidden: true, onclick: () => lookAnew({}) })
  const older = h('button.quiet.older', { hidden: true, onclick: () => look({ rows: view.rows + pageRows }) }, t('Older events'), icon('down'))
  const further = h('button.quiet.older', { hidden: true, onclick: () => lookAnew({ before: unsearched + 1 }) }, t('Search older events'), icon('down'))
  const statuses = segments([['', t('All')], ['unfinished', t('In progress')], ['sleeping', t('Sleeping')], ['failed', t('Failed')], ['model', t('Model')]],
    view.filter, (filter) => lookAnew({ filter }))
  const ranges = segments([[1, t('{0} h', 1)], [24, t('{0} h', 24)], [168, t('7 days')]], view.hours, (hours) => look({ hours }))
  const node = h('div.events', {},
    h('section.overview.card', {}, numbers, h('div.plot', {}, h('header', {}, legend(), ranges), graph)),
    h('section.event-list.card', {},
      h('header', {}, statuses, searchBox(t('Type'), t('Filter by type'), view.search, (search) => lookAnew({ search: search.trim() })),
        h('button', { id: 'emit', title: t('Test event'), onclick: sendEvent }, icon('plus'), h('span', {}, t('Test event')))),
      h('div.listing', {}, newer, list, vacant, older, further)),
    trace)

  /** @param {EventsFrame} frame */
  function show(frame) {
    keyed(numbers, [{ key: 0, ...frame.summary }], figures)
    keyed(graph, [{ key: 0, ...frame.summary.chart }], chart)
    node.classList.toggle('tracing', view.event > 0)
    showTrace(trace, view.event, frame.trace)
    if (top && frame.rows[0]?.id > top && !view.before && list.matches(':hover') && matchMedia('(hover: hover)').matches) {
      held = true
      return look({ before: top + 1 })
    }
    top = frame.rows[0]?.id ?? 0
    unsearched = frame.unsearched
    showRows(frame.rows.map((row) => ({ ...row, key: row.id, href: eventAddress(row.id), open: row.id === view.event })))
    keyed(vacant, top ? [] : [{ key: frame.last === 0 }], ({ key }) => (key ? firstEvent() : emptyState('search', t('No such events'))))
    older.hidden = !frame.more
    further.hidden = frame.more || !unsearched
    newer.hidden = !view.before
    newer.replaceChildren(icon('up'), t('{0} newer', count(frame.last - view.before + 1)))
  }

  look({})
  return {
    node,
    open([id]) {
      if (query() !== filters) return false
      look({ event: Number(id) || 0 })
      return true
    },
  }
}

/** @param {EventRow & { key: number, href: string, open: boolean }} row */
function eventRow(row) {
  return h('a.row', { href: row.href, 'aria-current': row.open && 'true' },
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
    location.hash = eventAddress(await api('events/add', form))
  })
}
