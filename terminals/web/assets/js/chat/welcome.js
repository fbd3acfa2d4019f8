import { t } from '../i18n.js'
import { codeBlock } from '../parts/code.js'
import { h } from '../parts/dom.js'
import { icon } from '../parts/icons.js'

/** What an empty chat shows. @param {Welcome} about @param {(text: string) => void} suggest @param {() => void} recheck */
export function welcome(about, suggest, recheck) {
  if (!about.reachable) return connectModel(about, recheck)
  const ideas = [
    ['tools', t('What can you do with your tools?')],
    ['file', t('What is in this folder?')],
    ['bell', t('Remind me to stretch in 20 minutes.')],
  ]
  return h('div.welcome', {},
    h('img', { src: 'assets/icon.svg', alt: '', width: 48, height: 48 }),
    h('h2', {}, t('How can I help?')),
    h('div.ideas', {}, ideas.map(([name, text]) => h('button', { onclick: () => suggest(text) }, icon(name), text))))
}

/** @param {Welcome} about @param {() => void} recheck */
function connectModel(about, recheck) {
  return h('div.welcome.no-model', {},
    h('h2', {}, t('Connect a model')),
    h('p.muted', {}, t('Nothing answers at {0}. Rules, plugins and tools work without a model, but the chat needs one.', about.address)),
    h('button.primary', { id: 'connect', onclick: () => (location.hash = '#/settings/model') }, t('Choose a provider')),
    h('p', {}, t('To run one on this machine with Ollama:')),
    codeBlock(`ollama serve\nollama pull ${about.model}`),
    h('button', { onclick: recheck }, icon('retry'), t('Check again')))
}
