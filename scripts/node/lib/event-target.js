// The web's events, and aborting.
const { DOMException } = require('./errors')

/** @typedef {((event: Event) => void) | { handleEvent(event: Event): void }} Listener */

/** @type {WeakSet<Event>} */
const stopped = new WeakSet()

class Event {
  /** @type {EventTarget | null} */
  target = null
  /** @type {EventTarget | null} */
  currentTarget = null
  defaultPrevented = false

  /** @param {string} type */
  constructor(type, { cancelable = false, bubbles = false } = {}) {
    this.type = type
    this.cancelable = cancelable
    this.bubbles = bubbles
    this.timeStamp = require('./perf_hooks').performance.now()
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable
  }

  stopImmediatePropagation() {
    stopped.add(this)
  }

  // Targets form no tree, so an event has nowhere to go on to.
  stopPropagation() {}
}

class CustomEvent extends Event {
  /** @param {string} type @param {{ detail?: unknown, cancelable?: boolean }} [options] */
  constructor(type, options) {
    super(type, options)
    this.detail = options?.detail ?? null
  }
}

/** @type {(target: EventTarget, type: string) => Listener[]} */
let listenersOf

class EventTarget {
  /** @type {{ type: string, listener: Listener, once?: boolean }[]} */
  #added = []

  static {
    listenersOf = (target, type) => target.#added.filter((entry) => entry.type === type).map((entry) => entry.listener)
  }

  /** @param {string} type @param {Listener} listener @param {{ once?: boolean, signal?: AbortSignal }} [options] */
  addEventListener(type, listener, options) {
    if (options?.signal?.aborted || this.#added.some((entry) => entry.type === type && entry.listener === listener)) return
    this.#added.push({ type, listener, once: options?.once })
    options?.signal?.addEventListener('abort', () => this.removeEventListener(type, listener))
  }

  /** @param {string} type @param {Listener} listener */
  removeEventListener(type, listener) {
    this.#added = this.#added.filter((entry) => entry.type !== type || entry.listener !== listener)
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = event.currentTarget = this
    for (const entry of this.#added.filter(({ type }) => type === event.type)) {
      if (stopped.has(event) || !this.#added.includes(entry)) continue
      if (entry.once) this.removeEventListener(entry.type, entry.listener)
      if (typeof entry.listener === 'function') entry.listener.call(this, event)
      else entry.listener.handleEvent(event)
    }
    return !event.defaultPrevented
  }
}

/** @type {WeakMap<AbortSignal, unknown>} */
const reasons = new WeakMap()

/** @param {AbortSignal} signal @param {unknown} reason */
function abort(signal, reason = new DOMException('This operation was aborted', 'AbortError')) {
  if (!signal.aborted) {
    reasons.set(signal, reason)
    const event = new Event('abort')
    Reflect.get(signal, 'onabort')?.call(signal, event)
    signal.dispatchEvent(event)
  }
  return signal
}

class AbortSignal extends EventTarget {
  /** @param {unknown} [reason] */
  static abort(reason) {
    return abort(new AbortSignal(), reason)
  }

  /** @param {number} delay */
  static timeout(delay) {
    const signal = new AbortSignal()
    const expire = () => abort(signal, new DOMException('The operation was aborted due to timeout', 'TimeoutError'))
    require('./timers').setTimeout(expire, delay).unref()
    return signal
  }

  /** @param {Iterable<AbortSignal>} sources */
  static any(sources) {
    const signal = new AbortSignal()
    for (const source of sources) {
      if (source.aborted) return abort(signal, source.reason)
      source.addEventListener('abort', () => abort(signal, source.reason))
    }
    return signal
  }

  get aborted() {
    return reasons.has(this)
  }

  get reason() {
    return reasons.get(this)
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `AbortSignal { aborted: ${this.aborted} }`
  }
}

class AbortController {
  signal = new AbortSignal()

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.signal, reason)
  }
}

const types = { Event, CustomEvent, EventTarget, AbortSignal, AbortController }
require('./inherit').tagTypes(...Object.values(types))

module.exports = { ...types, listenersOf }
