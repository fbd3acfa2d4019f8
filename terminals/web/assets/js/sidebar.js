import { api } from './api.js'
import { language, switchLanguage, t } from './i18n.js'
import { attempt, confirmFirst, field, formDialog } from './parts/dialog.js'
import { h, keyed } from './parts/dom.js'
import { icon, iconButton } from './parts/icons.js'

const day = 86_400_000

export function sidebar() {
  const name = h('strong')
  const links = h('nav', { 'aria-label': t('Pages') })
  const search = h('input', { type: 'search', placeholder: t('Search chats'), 'aria-label': t('Search chats'), oninput: () => draw() })
  const list = h('div.sessions')
  const node = h('aside.sidebar', {},
    h('div.brand', {}, h('img', { src: 'assets/icon.svg', alt: '', width: 26, height: 26 }), name, iconButton('compose', t('New chat'), newChat)),
    links, h('label.search', {}, icon('search'), search), list,
    h('footer', {},
      h('button.quiet', { onclick: switchLanguage, id: 'language' }, icon('globe'), language === 'zh' ? 'English' : '中文'),
      iconButton('contrast', t('Light or dark'), switchTheme)))

  /** @type {Status} */
  let status
  let pageName = ''
  /** The session that the page shows. @type {number | undefined} */
  let openSession
  /** The last outbox message that has been seen in each session. @type {Record<number, number>} */
  const seen = JSON.parse(localStorage.getItem('seen') ?? '{}')

  function newChat() {
    document.body.classList.remove('menu-open')
    if (status.autopilot) attempt(() => api('say', { chat: status.terminal, text: '/new' }))
    location.hash = '#/chat'
  }

  /** @param {Session} session */
  const isOpen = (session) => session.id === openSession

  /** @param {Session} session */
  function markOf(session) {
    if (isOpen(session) && session.delivered !== seen[session.id]) {
      seen[session.id] = session.delivered
      localStorage.setItem('seen', JSON.stringify(Object.fromEntries(status.sessions.map(({ id }) => [id, seen[id]]))))
    }
    if ([...status.requests, ...status.forms].some((request) => request.session === session.id) || status.questioned.includes(session.id)) return 'asking'
    if (status.running.includes(session.id)) return 'running'
    return session.delivered > (seen[session.id] ?? 0) ? 'unread' : ''
  }

  function draw() {
    const pages = [['chat', t('Chat')], ['tools', t('Tools')], ['monitor', t('Monitor')]].slice(0, status.autopilot ? 3 : 2)
    keyed(links, pages.map(([key, label]) => ({ key, label, open: key === pageName, count: key === 'monitor' ? status.requests.length : 0 })), (link) =>
      h('a', { href: `#/${link.key}`, 'aria-current': link.open && 'page' }, icon(link.key), link.label, link.count > 0 && h('span.count', {}, link.count)))
    const wanted = search.value.toLowerCase()
    const shown = status.sessions.filter((session) => session.title && session.title.toLowerCase().includes(wanted))
    const rows = shown.map((session, i) => {
      const { id, chat, title } = session
      const period = periodOf(session)
      return { key: id, id, chat, title, open: isOpen(session), mark: markOf(session), period: i > 0 && period === periodOf(shown[i - 1]) ? '' : period }
    })
    keyed(list, rows, sessionRow)
  }

  return {
    node,
    /** @param {Status} now @param {string} page @param {number} [session] */
    show(now, page, session) {
      status = now
      pageName = page
      openSession = session
      name.textContent = now.agent || 'mcp-agent'
      draw()
    },
  }
}

/** @param {Session} session */
function periodOf(session) {
  const before = new Date().setHours(0, 0, 0, 0) - Date.parse(session.updated)
  if (before <= 0) return t('Today')
  if (before <= day) return t('Yesterday')
  return before <= 7 * day ? t('Last 7 days') : t('Earlier')
}

/** @param {Pick<Session, 'id' | 'chat' | 'title'> & { open: boolean, mark: string, period: string }} session */
function sessionRow(session) {
  const { id, title, mark } = session
  const rename = () => formDialog(t('Rename'), t('Save'), [field(t('Title'), h('input', { name: 'title', value: title, required: true }))],
    (form) => api('sessions/rename', { id, title: form.title }))
  const remove = () => confirmFirst(t('Delete this chat?'), t('“{0}” and its history will be gone for good.', title), t('Delete'), async () => {
    await api('sessions/delete', { id })
    if (session.open) location.hash = '#/chat'
  })
  const label = { asking: t('Awaiting your answer'), running: t('Running'), unread: t('Unread') }[mark]
  return h('div', {},
    session.period && h('h2', {}, session.period),
    h('div.session', { class: session.open && 'open' },
      h('a', { href: `#/chat/${session.chat}/${id}`, title, 'aria-current': session.open && 'true' }, title),
      mark && h('span.dot', { class: mark, role: 'img', 'aria-label': label }),
      h('span.actions', {}, iconButton('pencil', t('Rename'), rename), iconButton('trash', t('Delete'), remove))))
}

/** Choosing what the system prefers goes back to following it. */
function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const next = (document.documentElement.dataset.theme || system) === 'dark' ? 'light' : 'dark'
  localStorage.setItem('theme', (document.documentElement.dataset.theme = next === system ? '' : next))
}
