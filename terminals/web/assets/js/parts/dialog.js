import { messageOf } from '../api.js'
import { t } from '../i18n.js'
import { fill, h } from './dom.js'
import { iconButton } from './icons.js'
import { alertBox } from './widgets.js'

const toasts = document.body.appendChild(h('div.toasts'))

/** @param {string} text @param {'done' | 'failed'} kind */
export function toast(text, kind = 'done') {
  const node = toasts.appendChild(alertBox(kind, text))
  node.append(iconButton('close', t('Close'), () => node.remove()))
  setTimeout(() => node.remove(), kind === 'done' ? 4000 : 15_000)
}

/** Runs an action, and shows its failure. @param {() => Promise<unknown>} action */
export const attempt = (action) => action().catch((error) => toast(messageOf(error), 'failed'))

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export const field = (label, control, hint) => h('label.field', {}, h('span', {}, label), control, hint && h('small', {}, hint))

/**
 * Opens a form. It closes when submit succeeds, unless that gives a node to show.
 * @param {string} title
 * @param {string} verb
 * @param {Child} content
 * @param {(values: Record<string, string>) => Promise<unknown>} submit
 */
export function formDialog(title, verb, content, submit) {
  const outcome = h('div.outcome')
  const button = h('button.primary', {}, verb)
  const form = h('form', { autocomplete: 'off' }, h('h2', {}, title), content, outcome,
    h('footer', {}, h('button', { type: 'button', onclick: () => dialog.close() }, t('Close')), button))
  const dialog = h('dialog', { 'aria-label': title, onclose: () => dialog.remove() }, form)
  form.addEventListener('submit', async (event) => {
    event.preventDefault()
    button.disabled = true
    try {
      const shown = await submit(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])))
      if (shown instanceof Node) fill(outcome, shown)
      else dialog.close()
    } catch (error) {
      fill(outcome, alertBox('failed', messageOf(error)))
    }
    outcome.scrollIntoView({ block: 'nearest' })
    button.disabled = false
  })
  document.body.append(dialog)
  dialog.showModal()
  return button
}

/** Opens a dialog that only shows something. @param {string} title @param {Child} content */
export function showDialog(title, content) {
  formDialog(title, '', content, async () => {}).remove()
}

/** Asks before what cannot be undone. @param {string} title @param {string} text @param {string} verb @param {() => Promise<unknown>} action */
export function confirmFirst(title, text, verb, action) {
  formDialog(title, verb, h('p.muted', {}, text), action).classList.add('danger')
}
