import { t } from '../i18n.js'
import { h } from '../parts/dom.js'
import { iconButton } from '../parts/icons.js'

const nearEnd = 40
const nearTop = 600

/**
 * Keeps the end of a growing column in view, until the reader scrolls up.
 * @param {HTMLElement} column
 * @param {() => void} wantOlder
 */
export function scroller(column, wantOlder) {
  const node = h('div.scroller', { tabindex: -1 }, column)
  const jump = iconButton('down', t('Go to the end'), toEnd)
  let following = true
  let lastTop = 0
  jump.hidden = true

  function toEnd() {
    following = jump.hidden = true
    node.scrollTop = node.scrollHeight
    lastTop = node.scrollTop
  }

  node.addEventListener('scroll', () => {
    const atEnd = node.scrollHeight - node.scrollTop - node.clientHeight < nearEnd
    following = jump.hidden = atEnd || (following && node.scrollTop >= lastTop)
    lastTop = node.scrollTop
    if (node.scrollTop < nearTop) wantOlder()
  }, { passive: true })
  // What is unfolded should stay under the pointer.
  column.addEventListener('click', (event) => {
    if (event.target instanceof Element && event.target.closest('.items summary')) following = false
  })
  const resized = new ResizeObserver(() => {
    if (following || node.scrollHeight - node.scrollTop - node.clientHeight < 1) toEnd()
    else jump.hidden = false
  })
  resized.observe(column)
  resized.observe(node)

  return {
    node, jump, toEnd,
    /** Holds the view still while something is added above it. @param {() => void} add */
    above(add) {
      const below = node.scrollHeight - node.scrollTop
      add()
      node.scrollTop = node.scrollHeight - below
    },
  }
}
