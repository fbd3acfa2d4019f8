import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { keyed } from '../key.js'
import { formDialog, toast } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { alertBox } from '../parts/widgets.js'
import { fieldsOf, working } from './fields.js'

const pollTime = 300

/** Takes the owner through a login. Closing the dialog gives it up. @param {'servers' | 'channels'} kind @param {string} name */
export async function logIn(kind, name) {
  /** @type {number} */
  const id = await api(`${kind}/login`, { name })
  const step = h('div.login-step', {}, working(t('Starting')))
  const send = formDialog(t('Log in to {0}', name), t('Send'), step, async ({ text }) => {
    await api('logins/answer', { id, text })
    return h('div')
  })
  const dialog = /** @type {HTMLDialogElement} */ (send.closest('dialog'))
  const giveUp = () => api('logins/cancel', { id }).catch(() => {}) // it also ends by itself, in time
  dialog.addEventListener('close', giveUp)
  for (let last = ''; dialog.open; await new Promise((resolve) => setTimeout(resolve, pollTime))) {
    /** @type {LoginState} */
    const state = await api('logins/state', { id }).catch((error) => ({ over: true, failure: messageOf(error) }))
    send.hidden = state.over || !(state.has_page || state.picture)
    if (state.failure) return fill(step, alertBox('failed', state.failure))
    if (state.over) {
      dialog.removeEventListener('close', giveUp)
      toast(t('Logged in to {0}.', name))
      return dialog.close()
    }
    if (!send.hidden && JSON.stringify(state) !== last) fill(step, state.has_page ? pageStep(id) : codeStep(state))
    last = JSON.stringify(state)
  }
}

/** @param {number} id */
const pageStep = (id) => [
  h('a.visit', { href: keyed(`api/logins/page?id=${id}`), target: '_blank', rel: 'noreferrer' }, t('Open the login page')),
  working(t('Waiting for you to agree there…')),
  fieldsOf().line('text', t('The address on which you ended'), { required: true, placeholder: 'http://127.0.0.1:8089/callback?code=…' },
    t('Only if the agent runs on another machine. The last page then does not load: paste its address.')),
]

/** @param {LoginState} state */
const codeStep = (state) => [
  h('pre.qr', { role: 'img', 'aria-label': t('QR code') }, state.picture),
  h('p.muted', {}, state.note),
  fieldsOf().line('text', t('The digits, if the phone shows any'), { required: true, inputmode: 'numeric' }),
]
