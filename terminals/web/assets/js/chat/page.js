import { api, randomID } from '../api.js'
import { t } from '../i18n.js'
import { showApprovals } from '../parts/approval.js'
import { attempt } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { count } from '../parts/format.js'
import { iconButton } from '../parts/icons.js'
import { prose } from '../parts/markup.js'
import { header } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { composer } from './composer.js'
import { changeFiles } from './drafts.js'
import { showForms } from './form.js'
import { userMessage } from './items.js'
import { liveReply } from './live.js'
import { observe, post, unsent } from './outgoing.js'
import { chatTitle, isEventsChat, isFromElsewhere, newChatAddress, wasAskedIn } from './places.js'
import { scroller } from './scroller.js'
import { Transcript } from './transcript.js'
import { welcome } from './welcome.js'

/** A command's answer of a few words, such as "Started a new session.", goes away by itself. */
const [briefReply, briefTime] = [30, 4000]

/**
 * #/chat is autopilot's chat of events, or else a new chat, as #/chat/new is.
 * #/chat/NAME follows that chat, and #/chat/NAME/ID shows one session of it.
 * @param {string[]} path
 * @param {Status} status
 * @param {() => void} redraw brings the sidebar and this page in step with the session that is shown
 * @returns {Page}
 */
export function chatPage(path, status, redraw) {
  const given = path[0] || (status.autopilot ? status.terminal : 'new')
  let named = given !== 'new'
  let chat = named ? given : `${status.terminal}:${randomID()}`
  let pinned = Number(path[1]) || 0
  let session = pinned
  /** @type {Cursor | undefined} */
  let older

  const transcript = new Transcript()
  const live = liveReply()
  const [title, model, tokens] = [h('span'), h('span.tag'), h('span.muted.tokens')]
  const [greeting, approvals, forms, sending] = [h('div.greeting', { hidden: true }), h('div.items'), h('div.items'), h('div.items.sending')]
  const earlier = h('button.earlier', { hidden: true, onclick: loadOlder }, t('Show earlier messages'))
  const scroll = scroller(h('div.column', {}, greeting, earlier, transcript.list, live.node, approvals, forms, transcript.queue, sending), loadOlder)
  const commandReply = h('div.command-reply.card', { hidden: true, role: 'status' })
  const box = composer(() => (named ? chat : 'new'), { send, stop })
  const node = h('section.page.chat', { 'data-drop': t('Drop files to attach them') },
    header(title, tokens, model), scroll.node, h('div.dock', {}, scroll.jump, commandReply, box.node))

  /** @param {ChatFrame} frame */
  function show(frame) {
    if (frame.chat && frame.chat !== chat) {
      chat = frame.chat
      follow()
      return
    }
    title.textContent = chatTitle(status, chat, frame.title) || (frame.session ? t('Untitled') : t('New chat'))
    if (frame.reset) {
      session = frame.session
      setOlder(frame.older)
      redraw()
    }
    transcript.apply(frame)
    const busy = frame.turn !== null || frame.unanswered.length > 0
    live.show(frame.turn, busy)
    box.setBusy(busy)
    // With no turn under way, what is awaited is the answer to the first of the queue.
    for (const part of [transcript.queue, live.node]) part.classList.toggle('next', frame.turn === null)
    greeting.hidden = !transcript.empty || unsent(chat).length > 0
    model.textContent = frame.model
    tokens.textContent = frame.tokens ? t('{0} tokens', count(frame.tokens)) : ''
    if (frame.reset) scroll.toEnd()
  }

  /** @param {Status} now */
  function onStatus(now) {
    status = now
    const own = now.requests.filter((request) => wasAskedIn(request, chat, session))
    const takesOthers = !now.autopilot || isEventsChat(now, chat) // without autopilot there is no other page to answer them on
    transcript.ask(own)
    showForms(forms, now.forms.filter((form) => form.chat === chat))
    showApprovals(approvals, now.requests.filter((request) => own.includes(request) || (takesOthers && isFromElsewhere(now, request))))
  }

  /** @param {Cursor | undefined} cursor */
  function setOlder(cursor) {
    older = cursor
    earlier.hidden = !cursor
  }

  async function loadOlder() {
    const from = older
    if (!from || earlier.disabled) return
    earlier.disabled = true
    await attempt(async () => {
      const page = await api(`older?session=${session}&message=${from.message}&ui=${from.ui}`)
      if (older !== from) return // the chat has started over
      scroll.above(() => {
        transcript.prepend(page.items)
        setOlder(page.older)
      })
    })
    earlier.disabled = false
  }

  /** @param {string} text @param {Attachment[]} files */
  function send(text, files) {
    if (text.trim() === '/new' && !isEventsChat(status, chat)) {
      startAnother(files)
      return
    }
    post({ id: randomID(), chat, session: pinned, text, files })
    if (!named) history.replaceState(null, '', `#/chat/${chat}`)
    named = commandReply.hidden = true
    scroll.toEnd()
  }

  /** /new leaves this chat its session, and with that the answers that are still to come. @param {Attachment[]} files */
  function startAnother(files) {
    if (named) stop()
    changeFiles('new', (kept) => [...files, ...kept])
    location.hash = newChatAddress(status)
  }

  function stop() {
    attempt(() => api('say', { chat, text: '/stop' }))
  }

  function follow() {
    watch({ view: 'chat', chat, session: pinned }, show)
  }

  /** @param {Outgoing} message @param {Receipt} receipt */
  function received({ text }, { reply }) {
    if (!reply) return
    if (pinned) { // /resume gives the chat another session
      pinned = 0
      history.replaceState(null, '', `#/chat/${chat}`)
      follow()
    }
    const answer = prose(reply)
    const hide = () => (commandReply.hidden ||= answer.isConnected)
    fill(commandReply, h('header', {}, h('code', {}, text), iconButton('close', t('Close'), hide)), answer)
    commandReply.hidden = false
    if (answer.textContent.length < briefReply) setTimeout(hide, briefTime)
  }

  function showUnsent() {
    fill(sending, unsent(chat).map((message) => [userMessage(message), h('small.muted', {}, t('Sending…'))]))
    if (unsent(chat).length > 0) greeting.hidden = true
  }

  function greet() {
    attempt(async () => {
      const about = await api('welcome')
      box.setCommands(about.commands)
      fill(greeting, welcome(about, box.offer, greet))
    })
  }

  observe({ shows: (other) => other === chat && node.isConnected, changed: showUnsent, received, offer: box.offer })
  follow()
  showUnsent()
  greet()
  return { node, chat: () => chat, onStatus, onFiles: box.attach }
}
