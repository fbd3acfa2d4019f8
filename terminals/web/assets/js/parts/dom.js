/** @template {string} S @typedef {S extends `${infer Tag}.${string}` ? Tag : S} TagOf */

/**
 * Makes an element from "tag.class.class". Children that are strings always stay text.
 * @template {string} S
 * @param {S} selector
 * @param {Record<string, any>} [attributes] a function under on… is a listener; false and undefined are left out
 * @param {...Child} children
 * @returns {TagOf<S> extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[TagOf<S>] : HTMLElement}
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split('.')
  const node = document.createElement(tag)
  dress(node, { ...attributes, class: [...classes, attributes.class].filter(Boolean).join(' ') || undefined }, children)
  return /** @type {any} */ (node)
}

/** @param {string} tag @param {Record<string, any>} attributes @param {...Child} children */
export function svg(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag)
  dress(node, attributes, children)
  return node
}

/** @param {Element} node @param {Record<string, any>} attributes @param {Child[]} children */
function dress(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name.slice(2), value)
    else if (value !== false && value != null) node.setAttribute(name, value === true ? '' : value)
  }
  add(node, children)
}

/** @param {Element} node @param {Child} child */
function add(node, child) {
  if (Array.isArray(child)) for (const one of child) add(node, one)
  else if (child instanceof Node) node.append(child)
  else if (child || child === 0) node.append(String(child))
}

/** Replaces a node's children. @param {Element} node @param {...Child} children */
export function fill(node, ...children) {
  node.replaceChildren()
  add(node, children)
}

/** What keyed has drawn each node from. @type {WeakMap<Element, { key: unknown, source: string }>} */
const drawn = new WeakMap()

/**
 * Makes a parent's children match a list. Only those whose entries have changed are drawn again.
 * @template {{ key: unknown }} T
 * @param {Element} parent
 * @param {T[]} list
 * @param {(entry: T) => Element} draw
 */
export function keyed(parent, list, draw) {
  const wanted = new Set(list.map((entry) => entry.key))
  const old = new Map([...parent.children].map((node) => [drawn.get(node)?.key, node]))
  for (const [key, node] of old) if (!wanted.has(key)) node.remove()
  let next = parent.firstElementChild
  for (const entry of list) {
    const source = JSON.stringify(entry)
    let node = old.get(entry.key)
    if (node && node === next) next = node.nextElementSibling
    else node = parent.insertBefore(node ?? draw(entry), next)
    if (drawn.has(node) && drawn.get(node)?.source !== source) node = swap(node, draw(entry))
    drawn.set(node, { key: entry.key, source })
  }
}

/** The keys of the entries that a node is part of, from the inside out. @param {Element | null} node @returns {unknown[]} */
export const keysOf = (node) => (node ? [...(drawn.has(node) ? [drawn.get(node)?.key] : []), ...keysOf(node.parentElement)] : [])

const focusable = 'a, button, input, summary'

/**
 * Puts a new drawing in place of an old one, with the same folds open and the focus where it was.
 * @template {Element} T
 * @param {Element} old
 * @param {T} fresh
 */
export function swap(old, fresh) {
  /** @param {Element} root @param {string} selector */
  const all = (root, selector) => /** @type {HTMLElement[]} */ ([root, ...root.querySelectorAll(selector)].filter((node) => node.matches(selector)))
  const open = new Map(all(old, 'details').map((node) => [node.dataset.fold, node.hasAttribute('open')]))
  const focus = all(old, focusable).findIndex((node) => node === document.activeElement)
  // The list is live, so it also reaches the folds that opening one reveals.
  for (const node of fresh.getElementsByTagName('details')) {
    node.open = open.get(node.dataset.fold) ?? node.open
    reveal(node)
  }
  old.replaceWith(fresh)
  all(fresh, focusable)[focus]?.focus({ preventScroll: true })
  return fresh
}

/**
 * A fold, whose content is made when it is first opened.
 * @param {string} name tells it from its neighbours when they are drawn again
 * @param {Record<string, any>} attributes
 * @param {Child} summary
 * @param {() => Child} content
 */
export function fold(name, attributes, summary, content) {
  const node = h('details', { 'data-fold': name, ...attributes }, h('summary', {}, summary))
  unrevealed.set(node, content)
  // Unlike the toggle event, this comes before the next paint.
  new MutationObserver(() => reveal(node)).observe(node, { attributeFilter: ['open'] })
  reveal(node)
  return node
}

/** @type {WeakMap<HTMLDetailsElement, () => Child>} */
const unrevealed = new WeakMap()

/** @param {HTMLDetailsElement} node */
function reveal(node) {
  const content = unrevealed.get(node)
  if (!node.open || !content) return
  unrevealed.delete(node)
  node.append(h('div.folded', {}, content()))
}
