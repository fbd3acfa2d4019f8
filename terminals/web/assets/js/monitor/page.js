import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { icon } from '../parts/icons.js'
import { alertBox, header } from '../parts/widgets.js'
import { tabPath } from './address.js'
import { eventsTab } from './events.js'
import { approvalsTab, outboxTab, stateTab, timersTab } from './lists.js'
import { policyTab } from './policy.js'

/** @type {{ key: string, label: string, make: (path: string[]) => Page }[]} */
const tabs = [
  { key: 'events', label: t('Events'), make: eventsTab },
  { key: 'approvals', label: t('Approvals'), make: approvalsTab },
  { key: 'timers', label: t('Timers'), make: timersTab },
  { key: 'outbox', label: t('Outbox'), make: outboxTab },
  { key: 'state', label: t('State'), make: stateTab },
  { key: 'policy', label: t('Policy'), make: policyTab },
]

/** #/monitor/TAB, and #/monitor/events/ID for a trace. @returns {Page} */
export function monitorPage() {
  const links = h('nav.tabs', { 'aria-label': t('Monitor') })
  const [pause, body] = [h('div'), h('div.scroller')]
  const pausedNote = alertBox('waiting', t('Paused. Events are stored, and will be handled when you resume. The chat still answers.'))
  let shown = ''
  /** @type {Page} */
  let tab

  function open() {
    const [wanted, ...rest] = tabPath()
    const { key, make } = tabs.find((one) => one.key === wanted) ?? tabs[0]
    if (key !== shown || !tab.open?.(rest)) body.replaceChildren((tab = make(rest)).node)
    shown = key
    return true
  }

  /** @param {Status} status */
  function onStatus(status) {
    keyed(links, tabs.map(({ key, label }) => ({ key, label, open: key === shown, count: key === 'approvals' ? status.requests.length + status.questions : 0 })), (link) =>
      h('a', { href: `#/monitor/${link.key}`, 'aria-current': link.open && 'page' }, link.label, link.count > 0 && h('span.count', {}, link.count)))
    keyed(pause, [{ key: 0, paused: status.paused }], ({ paused }) =>
      h('button', { id: 'pause', class: paused && 'primary', onclick: () => attempt(() => api('pause', { paused: !paused })) },
        icon(paused ? 'play' : 'pause'), paused ? t('Resume') : t('Pause')))
    pausedNote.hidden = !status.paused
    tab.onStatus?.(status)
  }

  open()
  return { node: h('section.page.monitor', {}, header(t('Monitor'), links, pause), pausedNote, body), open, onStatus }
}
