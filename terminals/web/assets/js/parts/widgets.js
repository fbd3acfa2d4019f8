import { t } from '../i18n.js'
import { h } from './dom.js'
import { icon, iconButton } from './icons.js'

/** @type {Record<string, string>} */
const statusNames = {
  pending: t('Pending'), running: t('Running'), waiting: t('Waiting'), done: t('Done'), failed: t('Failed'), dropped: t('Dropped'),
  asking: t('Awaiting approval'), unknown: t('No result'), ready: t('Ready'), starting: t('Starting'), off: t('Off'),
  denied: t('Denied'), expired: t('Timed out'),
  silent: t('Not answering'), login: t('Needs a login'),
  sleeping: t('Sleeping'), passed: t('Passed'), sent: t('Sent'), held: t('Held for a digest'),
}

/** @param {string} status */
export const badge = (status) => h('span.badge', { class: status }, h(status === 'running' || status === 'starting' ? 'span.spinner' : 'span.dot'), statusNames[status])

/** The bar at the top of a page. @param {Child} title @param {...Child} rest */
export const header = (title, ...rest) =>
  h('header.top', {}, iconButton('menu', t('Menu'), () => document.body.classList.add('menu-open')), h('h1', {}, title), rest)

/** What stands in for an empty list, and says what to do next. @param {string} name @param {string} title @param {...Child} rest */
export const emptyState = (name, title, ...rest) => h('div.empty', {}, h('span.tile', {}, icon(name)), h('h2', {}, title), rest)

/** @param {string} kind @param {...Child} content */
export const alertBox = (kind, ...content) => h('div.alert', { class: kind, role: 'alert' }, icon(kind === 'done' ? 'check' : 'alert'), h('div', {}, content))

/**
 * A row of choices, of which one is pressed.
 * @template T
 * @param {[T, string][]} choices
 * @param {T} first
 * @param {(choice: T) => void} choose
 */
export function segments(choices, first, choose) {
  const buttons = choices.map(([value, label]) => h('button', { type: 'button', value, 'aria-pressed': String(value === first) }, label))
  buttons.forEach((button, i) => button.addEventListener('click', () => {
    for (const other of buttons) other.setAttribute('aria-pressed', String(other === button))
    choose(choices[i][0])
  }))
  return h('div.segments', { role: 'group' }, buttons)
}

/** A hidden input that hands over the files chosen after its click(). @param {string} accept @param {(files: File[]) => void} take */
export function filePicker(accept, take) {
  const input = h('input', { type: 'file', multiple: true, hidden: true, accept })
  input.addEventListener('change', () => {
    take([...(input.files ?? [])])
    input.value = ''
  })
  return input
}

/** @param {() => string} text */
export function copyButton(text) {
  const button = iconButton('copy', t('Copy'), async () => {
    if (isSecureContext) await navigator.clipboard.writeText(text())
    else copyBySelection(text(), button)
    button.replaceChildren(icon('check'))
    setTimeout(() => button.replaceChildren(icon('copy')), 1500)
  })
  return button
}

/** Plain HTTP from another machine has no navigator.clipboard. @param {string} text @param {HTMLElement} beside */
function copyBySelection(text, beside) {
  const area = h('textarea.unseen', {}, text)
  beside.after(area)
  area.select()
  document.execCommand('copy')
  area.remove()
}
