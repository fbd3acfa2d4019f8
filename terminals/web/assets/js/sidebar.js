import { chatList } from './chat/list.js'
import { newChatAddress } from './chat/places.js'
import { language, switchLanguage, t } from './i18n.js'
import { h, keyed } from './parts/dom.js'
import { icon, iconButton } from './parts/icons.js'

export function sidebar() {
  const name = h('strong')
  const links = h('nav', { 'aria-label': t('Pages') })
  const chats = chatList()
  const node = h('aside.sidebar', {},
    h('div.brand', {}, h('img', { src: 'assets/icon.svg', alt: '', width: 26, height: 26 }), name, iconButton('compose', t('New chat'), newChat)),
    links, chats.nodes,
    h('footer', {},
      h('button.quiet', { onclick: switchLanguage, id: 'language' }, icon('globe'), language === 'zh' ? 'English' : '中文'),
      iconButton('contrast', t('Light or dark'), switchTheme)))

  /** @type {Status} */
  let status
  let pageName = ''

  function newChat() {
    document.body.classList.remove('menu-open')
    location.hash = newChatAddress(status)
  }

  function draw() {
    const pages = [['chat', t('Chat')], ['tools', t('Tools')], ['monitor', t('Monitor')]].slice(0, status.autopilot ? 3 : 2)
    pages.push(['settings', t('Settings')])
    keyed(links, pages.map(([key, label]) => ({ key, label, open: key === pageName, count: key === 'monitor' ? status.requests.length + status.questions : 0 })), (link) =>
      h('a', { href: `#/${link.key}`, 'aria-current': link.open && 'page' }, icon(link.key), link.label, link.count > 0 && h('span.count', {}, link.count)))
  }

  return {
    node,
    /** @param {Status} now @param {string} page @param {string} [chat] the one that is open */
    show(now, page, chat) {
      status = now
      pageName = page
      chats.show(now, chat)
      name.textContent = now.agent || 'mcp-agent'
      draw()
    },
  }
}

/** Choosing what the system prefers goes back to following it. */
function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const next = (document.documentElement.dataset.theme || system) === 'dark' ? 'light' : 'dark'
  localStorage.setItem('theme', (document.documentElement.dataset.theme = next === system ? '' : next))
}
