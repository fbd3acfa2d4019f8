import { t } from '../i18n.js'
import { h } from '../parts/dom.js'
import { steadyList } from '../parts/guard.js'
import { icon } from '../parts/icons.js'
import { watch } from '../socket.js'

/** A list grows by this many rows at a time. */
export const pageRows = 50

/** @param {string} placeholder @param {string} label @param {string} value @param {(text: string) => void} changed */
export function searchBox(placeholder, label, value, changed) {
  const input = h('input', { type: 'search', placeholder, value, 'aria-label': label, oninput: () => changed(input.value) })
  return h('label.search', {}, icon('search'), input)
}

/**
 * Follows a list on the server. `more` is the button that lengthens it, and `look` starts anew with other filters.
 * @template {Listing<unknown>} Frame
 * @param {string} name
 * @param {(frame: Frame) => void} show
 */
export function growingList(name, show) {
  let view = { view: name, rows: pageRows }
  const follow = () => watch(view, (/** @type {Frame} */ frame) => {
    more.hidden = !frame.more
    show(frame)
  })
  const more = h('button.quiet.older', { hidden: true }, t('Show more'), icon('down'))
  more.addEventListener('click', () => {
    view.rows *= 2
    follow()
  })
  return {
    more,
    /** @param {Record<string, string>} [filters] */
    look(filters) {
      view = { view: name, rows: pageRows, ...filters }
      follow()
    },
  }
}

/**
 * A table that gives way to an empty state.
 * @template {{ key: unknown }} T
 * @param {string[]} headings
 * @param {HTMLElement} empty
 * @param {(row: T) => Child[]} cells
 */
export function table(headings, empty, cells) {
  const body = h('tbody')
  const filled = h('div.card', { hidden: true }, h('table.list', {}, h('thead', {}, h('tr', {}, headings.map((heading) => h('th', {}, heading)))), body))
  const showRows = steadyList(body, (/** @type {T} */ row) => h('tr', {}, cells(row).map((cell) => h('td', {}, cell))), filled)
  empty.hidden = true
  return {
    nodes: [filled, empty],
    /** @param {T[]} rows */
    show(rows) {
      showRows(rows)
      filled.hidden = rows.length === 0
      empty.hidden = rows.length > 0
    },
  }
}
