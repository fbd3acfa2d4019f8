import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt, confirmFirst, field, formDialog } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { chatTitle, isEventsChat, isFromElsewhere, wasAskedIn } from './places.js'

const day = 86_400_000
const typingPause = 150

/** The sidebar's chats, and the search among them. */
export function chatList() {
  const input = h('input', { type: 'search', placeholder: t('Search chats'), 'aria-label': t('Search chats'), oninput: searchSoon })
  const rows = h('div')
  const nothing = h('p.muted', { hidden: true }, t('No chat has these words.'))
  const more = h('button.quiet.more', { hidden: true, onclick: () => load(pages + 1) }, t('Show more'))

  /** @type {Status} */
  let status
  /** The chat that the page shows. @type {string | undefined} */
  let openChat
  /** A search's results or a longer list, which take the place of the status's. @type {ChatList | undefined} */
  let found
  let [pages, requests, timer] = [1, 0, 0]
  /** The last outbox message that has been seen in each session. @type {() => Record<number, number>} */
  const readSeen = () => JSON.parse(localStorage.getItem('seen') ?? '{}')

  function searchSoon() {
    clearTimeout(timer)
    timer = setTimeout(() => load(1), typingPause)
  }

  /** @param {number} count */
  function load(count = pages) {
    const [search, request] = [input.value.trim(), ++requests]
    pages = count
    attempt(async () => {
      const list = search || count > 1 ? await api(`chats?search=${encodeURIComponent(search)}&pages=${count}`) : undefined
      if (request !== requests) return
      found = list
      draw()
    })
  }

  /** @param {Session} session @param {Record<number, number>} seen */
  function markOf({ id, chat, delivered }, seen) {
    if (chat === openChat && delivered > (seen[id] ?? 0)) localStorage.setItem('seen', JSON.stringify(Object.assign(seen, { [id]: delivered })))
    const waitsHere = (/** @type {Approval} */ request) => wasAskedIn(request, chat, id) || (isEventsChat(status, chat) && isFromElsewhere(status, request))
    if (status.requests.some(waitsHere) || status.forms.some((form) => form.chat === chat) || status.questioned.includes(id)) return 'asking'
    if (status.running.includes(id)) return 'running'
    return delivered > (seen[id] ?? 0) ? 'unread' : ''
  }

  function draw() {
    const list = found ?? status
    const isEvents = (/** @type {Session} */ session) => isEventsChat(status, session.chat)
    const others = list.sessions.filter((session) => !isEvents(session))
    const unused = { id: 0, chat: status.terminal, title: '', updated: '', delivered: 0 }
    const events = list.sessions.find(isEvents) ?? (status.autopilot && !input.value.trim() ? unused : undefined)
    const seen = readSeen()
    /** @param {Session} session @param {string} period */
    const rowOf = (session, period) => {
      const { id, chat } = session
      const title = chatTitle(status, chat, session.title) || t('Untitled')
      return { key: chat, id, chat, title, period, events: isEvents(session), open: chat === openChat, mark: markOf(session, seen) }
    }
    keyed(rows, [
      ...(events ? [rowOf(events, '')] : []),
      ...others.map((session, i) => rowOf(session, i > 0 && periodOf(session) === periodOf(others[i - 1]) ? '' : periodOf(session))),
    ], (row) => sessionRow(row, load))
    more.hidden = !list.more
    nothing.hidden = !found || found.sessions.length > 0
  }

  return {
    nodes: [h('label.search', {}, icon('search'), input), h('div.sessions', {}, rows, nothing, more)],
    /** @param {Status} now @param {string} [chat] */
    show(now, chat) {
      if (found && JSON.stringify(now.sessions) !== JSON.stringify(status.sessions)) load()
      status = now
      openChat = chat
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

/**
 * @param {Pick<Session, 'id' | 'chat' | 'title'> & { events: boolean, open: boolean, mark: string, period: string }} session
 * @param {() => void} changed
 */
function sessionRow(session, changed) {
  const { id, chat, title, mark, events } = session
  const rename = () => formDialog(t('Rename'), t('Save'), [field(t('Title'), h('input', { name: 'title', value: title, required: true }))],
    (form) => api('sessions/rename', { id, title: form.title }).then(() => changed()))
  const remove = () => confirmFirst(t('Delete this chat?'), t('“{0}” and its history will be gone for good.', title), t('Delete'), async () => {
    await api('sessions/delete', { id })
    if (session.open) location.hash = '#/chat'
    changed()
  })
  const label = { asking: t('Awaiting your answer'), running: t('Running'), unread: t('Unread') }[mark]
  return h('div', {},
    session.period && h('h2', {}, session.period),
    h('div.session', { class: [session.open && 'open', events && 'of-events'].filter(Boolean).join(' ') },
      h('a', { href: events ? `#/chat/${chat}` : `#/chat/${chat}/${id}`, title, 'aria-current': session.open && 'true' }, events && icon('bolt'), title),
      mark && h('span.dot', { class: mark, role: 'img', 'aria-label': label }),
      id > 0 && h('span.actions', {}, !events && iconButton('pencil', t('Rename'), rename), iconButton('trash', t('Delete'), remove))))
}
