const { coded, expectType, abortError } = require('./errors')

/** @typedef {((...args: any[]) => unknown) & { listener?: Function }} Listener */
/** @typedef {string | symbol} Name */
/** @typedef {{ signal?: InstanceType<typeof import('./event-target').AbortSignal> }} Options */

/** @param {any} emitter @returns {Record<Name, Listener[]>} */
function listenersOf(emitter) {
  if (!Object.hasOwn(emitter, '_events')) Object.defineProperty(emitter, '_events', { value: Object.create(null) })
  return emitter._events
}

/** @param {any} emitter @param {Name} name @param {Listener} listener @param {boolean} first @param {boolean} once */
function add(emitter, name, listener, first, once) {
  expectType(listener, 'function', 'listener')
  const all = listenersOf(emitter)
  if (all.newListener) emitter.emit('newListener', name, listener)
  /** @param {unknown[]} args */
  function onceOnly(...args) {
    emitter.removeListener(name, onceOnly)
    return listener.apply(emitter, args)
  }
  onceOnly.listener = listener
  const added = once ? onceOnly : listener
  // The list is replaced, never changed, so that an emit in progress keeps the one it began with.
  all[name] = first ? [added, ...(all[name] ?? [])] : [...(all[name] ?? []), added]
  return emitter
}

class Emitter {
  /** @param {Name} name @param {Listener} listener */
  on(name, listener) {
    return add(this, name, listener, false, false)
  }

  /** @param {Name} name @param {Listener} listener */
  once(name, listener) {
    return add(this, name, listener, false, true)
  }

  /** @param {Name} name @param {Listener} listener */
  prependListener(name, listener) {
    return add(this, name, listener, true, false)
  }

  /** @param {Name} name @param {Listener} listener */
  prependOnceListener(name, listener) {
    return add(this, name, listener, true, true)
  }

  /** @param {Name} name @param {Listener} listener */
  removeListener(name, listener) {
    const all = listenersOf(this)
    const at = all[name]?.findLastIndex((added) => added === listener || added.listener === listener) ?? -1
    if (at < 0) return this
    all[name] = all[name].toSpliced(at, 1)
    if (all[name].length === 0) delete all[name]
    if (all.removeListener) this.emit('removeListener', name, listener.listener ?? listener)
    return this
  }

  /** @param {Name} [name] */
  removeAllListeners(name) {
    const all = listenersOf(this)
    for (const each of name === undefined ? Reflect.ownKeys(all) : [name]) {
      for (const listener of all[each]?.toReversed() ?? []) this.removeListener(each, listener)
    }
    return this
  }

  /** @param {Name} name @param {unknown[]} args */
  emit(name, ...args) {
    const listeners = listenersOf(this)[name]
    if (!listeners && name === 'error') {
      if (args[0] instanceof Error) throw args[0]
      throw coded(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${require('./inspect').inspect(args[0])})`)
    }
    for (const listener of listeners ?? []) {
      const result = listener.apply(this, args)
      if (result instanceof Promise && Reflect.get(this, '_captureRejections')) result.catch((error) => this.emit('error', error))
    }
    return listeners !== undefined
  }

  /** @param {Name} name */
  rawListeners(name) {
    return [...(listenersOf(this)[name] ?? [])]
  }

  /** @param {Name} name */
  listeners(name) {
    return this.rawListeners(name).map((added) => added.listener ?? added)
  }

  /** @param {Name} name */
  listenerCount(name) {
    return listenersOf(this)[name]?.length ?? 0
  }

  eventNames() {
    return Reflect.ownKeys(listenersOf(this))
  }

  /** @param {number} count */
  setMaxListeners(count) {
    return Object.defineProperty(this, '_maxListeners', { value: count, configurable: true })
  }

  getMaxListeners() {
    return Reflect.get(this, '_maxListeners') ?? EventEmitter.defaultMaxListeners
  }
}

/**
 * A function rather than the class itself, because older code calls it: EventEmitter.call(this).
 * @this {object} @param {{ captureRejections?: boolean }} [options]
 */
function EventEmitter(options) {
  if (options?.captureRejections) Object.defineProperty(this, '_captureRejections', { value: true })
}
EventEmitter.prototype = Object.defineProperties(Emitter.prototype, {
  constructor: { value: EventEmitter },
  addListener: { value: Emitter.prototype.on, writable: true },
  off: { value: Emitter.prototype.removeListener, writable: true },
})
EventEmitter.EventEmitter = EventEmitter
EventEmitter.defaultMaxListeners = 10

/** @param {any} emitter @param {Name} name @param {Options} [options] */
EventEmitter.on = function (emitter, name, { signal } = {}) {
  /** @type {{ error?: unknown, args?: unknown[] }[]} */
  const waiting = []
  let wake = () => {}
  const push = (/** @type {(typeof waiting)[0]} */ item) => {
    waiting.push(item)
    wake()
  }
  const heard = (/** @type {unknown[]} */ ...args) => push({ args })
  const failed = (/** @type {unknown} */ error) => push({ error })
  emitter.on(name, heard)
  if (name !== 'error') emitter.on('error', failed)
  signal?.addEventListener('abort', () => failed(abortError(signal)))
  if (signal?.aborted) failed(abortError(signal))
  const events = {
    async next() {
      while (waiting.length === 0) await new Promise((resolve) => (wake = () => resolve(undefined)))
      const { args, error } = waiting.splice(0, 1)[0]
      if (args) return { value: args, done: false }
      events.return()
      throw error
    },
    async return() {
      emitter.off(name, heard).off('error', failed)
      return { value: undefined, done: true }
    },
    [Symbol.asyncIterator]: () => events,
  }
  return events
}

/** @param {any} emitter @param {Name} name @param {Options} [options] */
EventEmitter.once = (emitter, name, { signal } = {}) =>
  new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal)
    signal?.addEventListener('abort', () => reject(abortError(signal)))
    if (!emitter.once) return emitter.addEventListener(name, (/** @type {unknown} */ event) => resolve([event]), { once: true })
    const heard = (/** @type {unknown[]} */ ...args) => {
      emitter.off('error', failed)
      resolve(args)
    }
    const failed = (/** @type {unknown} */ error) => {
      emitter.off(name, heard)
      reject(error)
    }
    emitter.once(name, heard)
    if (name !== 'error') emitter.once('error', failed)
  })

/** @param {Emitter} emitter @param {Name} name */
EventEmitter.getEventListeners = (emitter, name) => emitter.listeners(name)
/** @param {Emitter} emitter @param {Name} name */
EventEmitter.listenerCount = (emitter, name) => emitter.listenerCount(name)

// The class is there for the types of those that extend it.
EventEmitter.Emitter = Emitter

module.exports = EventEmitter
