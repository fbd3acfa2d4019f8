import { Refusal, api } from './api.js'
import { resendAll } from './chat/outgoing.js'
import { chatPage } from './chat/page.js'
import { t } from './i18n.js'
import { keepKey } from './key.js'
import { monitorPage } from './monitor/page.js'
import { toast } from './parts/dialog.js'
import { h } from './parts/dom.js'
import { guardClicks } from './parts/guard.js'
import { settingsPage } from './settings/page.js'
import { sidebar } from './sidebar.js'
import { connect, listen } from './socket.js'
import { toolsPage } from './tools/page.js'

/** @type {Record<string, (path: string[], status: Status, redraw: () => void) => Page>} */
const pages = { chat: chatPage, tools: toolsPage, monitor: monitorPage, settings: settingsPage }

keepKey()
guardClicks()

const side = sidebar()
const main = h('main')
const offline = h('div.offline', { role: 'status', hidden: true }, h('span.spinner'), t('Connecting to the agent…'))
document.body.append(side.node, h('div.scrim', { onclick: () => document.body.classList.remove('menu-open') }), main, offline)

/** @type {Status | undefined} */
let status
/** @type {Page | undefined} */
let page
let pageName = ''

function route() {
  if (!status) return
  if (status.first_run && !location.hash) history.replaceState(null, '', '#/settings')
  const [wanted, ...path] = location.hash.slice(2).split('/')
  const name = wanted === 'tools' || wanted === 'settings' || (wanted === 'monitor' && status.autopilot) ? wanted : 'chat'
  document.body.classList.remove('menu-open')
  if (name !== pageName || !page?.open?.(path)) {
    page = pages[name](path, status, () => status && showStatus(status))
    pageName = name
    main.replaceChildren(page.node)
    if (matchMedia('(pointer: fine)').matches) /** @type {HTMLElement | null} */ (main.querySelector('[data-focus]'))?.focus()
  }
  showStatus(status)
}

/** @param {Status} now */
function showStatus(now) {
  const title = { chat: t('Chat'), tools: t('Tools'), monitor: t('Monitor'), settings: t('Settings') }[pageName]
  document.title = `${now.requests.length ? `(${now.requests.length}) ` : ''}${now.agent || 'mcp-agent'} · ${title}`
  side.show(now, pageName, page?.chat?.())
  page?.onStatus?.(now)
}

listen('status', (/** @type {Status} */ now) => {
  status = now
  if (page) showStatus(now)
  else route()
})
listen('open', () => {
  offline.hidden = true
  resendAll()
})
listen('close', () => {
  offline.hidden = false
  // A WebSocket does not say why it was refused. With a new token, the page must ask for that.
  api('').catch((error) => error instanceof Refusal && error.status === 401 && location.reload())
})
listen('error', (_, error) => toast(error ?? '', 'failed'))
addEventListener('hashchange', route)

addEventListener('dragover', (event) => {
  if (!event.dataTransfer?.types.includes('Files')) return
  event.preventDefault()
  main.classList.toggle('dropping', Boolean(page?.onFiles))
})
addEventListener('dragleave', (event) => event.relatedTarget || main.classList.remove('dropping'))
addEventListener('drop', (event) => {
  main.classList.remove('dropping')
  if (!event.dataTransfer?.files.length) return
  event.preventDefault()
  page?.onFiles?.([...event.dataTransfer.files])
})
addEventListener('keydown', (event) => event.key === 'Escape' && document.body.classList.remove('menu-open'))

connect()
