// A click reaches only the control that was aimed at, and only once. This holds for every page, with no work of its own.

import { keyed, keysOf } from './dom.js'

const controls = 'button, a[href], input[type=checkbox]'
/** About as long as a person needs to see a change and hold back a click. */
const reactionTime = 500
/** The taps of a double tap are this close, in pixels. */
const tapDistance = 12

/** Stops the second click of a double click, a key that is held down, and a click on a control that has just slid under the pointer. */
export function guardClicks() {
  const pointer = { x: -1, y: -1, over: '', slid: -Infinity }
  let last = { x: -1, y: -1, time: -Infinity }

  /** @param {PointerEvent} event */
  function track(event) {
    const over = identity(event.target)
    const resting = event.pointerType === 'mouse' && event.clientX === pointer.x && event.clientY === pointer.y
    if (over !== pointer.over) pointer.slid = resting ? performance.now() : -Infinity
    Object.assign(pointer, { x: event.clientX, y: event.clientY, over })
  }

  addEventListener('pointerover', track, true)
  addEventListener('pointermove', track, true)
  addEventListener('wheel', () => (pointer.x = -1), { capture: true, passive: true }) // scrolling is the person's own move
  addEventListener('click', (event) => {
    if (event.detail === 0 || !identity(event.target)) return // the keyboard's, or a script's
    const now = { x: event.clientX, y: event.clientY, time: performance.now() }
    // Not every touch screen counts taps.
    const again = event.detail > 1 || (now.time - last.time < reactionTime && Math.hypot(now.x - last.x, now.y - last.y) < tapDistance)
    if (again || now.time - pointer.slid < reactionTime) stop(event)
    else last = now
  }, true)
  addEventListener('keydown', (event) => event.repeat && event.key === 'Enter' && !(event.target instanceof HTMLTextAreaElement) && stop(event), true)
}

/** @param {Event} event */
function stop(event) {
  event.preventDefault()
  event.stopImmediatePropagation()
}

/** What a control does and to what, which stays the same when it is drawn again. It is '' for anything else. @param {EventTarget | null} target */
function identity(target) {
  const control = target instanceof Element && target.closest(controls)
  if (!control) return ''
  return JSON.stringify([keysOf(control), control.getAttribute('href') ?? control.ariaLabel ?? control.textContent, control.ariaChecked])
}

/**
 * Returns keyed for a list whose entries have controls. While a mouse is over it, an entry that goes leaves a gap, and a
 * new one joins at the end, so that none moves.
 * @template {{ key: unknown }} T
 * @param {HTMLElement} parent
 * @param {(entry: T) => Element} draw
 * @param {HTMLElement} [area] where the mouse counts as over it. A table's body will not do: its gaps are no part of it.
 * @returns {(list: T[]) => void}
 */
export function steadyList(parent, draw, area = parent) {
  /** @type {T[]} */
  let wanted = []
  /** @type {T[]} */
  let shown = []
  let hovered = false

  /** @param {T[]} list */
  function show(list) {
    const byKey = new Map(list.map((entry) => [entry.key, entry]))
    const kept = hovered && list.length > 0 ? shown.map((entry) => byKey.get(entry.key) ?? entry) : []
    const keptKeys = new Set(kept.map((entry) => entry.key))
    wanted = list
    shown = [...kept, ...list.filter((entry) => !keptKeys.has(entry.key))]
    keyed(parent, shown, draw)
    shown.forEach((entry, i) => parent.children[i].classList.toggle('gap', !byKey.has(entry.key)))
  }

  area.addEventListener('pointerenter', (event) => (hovered = event.pointerType === 'mouse'))
  area.addEventListener('pointerleave', () => {
    hovered = false
    show(wanted)
  })
  return show
}
