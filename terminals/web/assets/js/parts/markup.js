import { codeBlock } from './code.js'
import { h, keyed } from './dom.js'

const unspaced = /[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]/g
const cellCharacters = 8

/** @param {Markup} markup @returns {HTMLElement | string} */
function build(markup) {
  if (typeof markup === 'string') return markup
  const [tag, attributes, ...children] = markup
  if (tag === 'pre') return codeBlock(String(children[0]), attributes?.language.split(' ')[0].toLowerCase())
  const node = h(tag, attributes ?? {}, children.map(build))
  // Chinese may break after any character, so a cell keeps room for a few, and a narrow screen scrolls the table instead.
  if (tag === 'td' || tag === 'th') node.style.minWidth = `${Math.min(node.textContent.match(unspaced)?.length ?? 0, cellCharacters)}em`
  return node
}

/** Draws the blocks that the server has made of Markdown. @param {Markup[]} blocks */
export const prose = (blocks = []) => h('div.prose', {}, blocks.map(build))

/** Draws only the blocks that have changed, so that a selection survives streaming. @param {HTMLElement} node @param {Markup[]} blocks */
export function updateProse(node, blocks = []) {
  keyed(node, blocks.map((block, key) => ({ key, block })), ({ block }) => /** @type {HTMLElement} */ (build(block)))
}
