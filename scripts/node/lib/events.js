const { coded, expectType, outOfRange, wrongType, abortError } = require('./errors')

/** @typedef {((...args: any[]) => unknown) & { listener?: Function }} Listener */
/** @typedef {string | symbol} Name */
/** @typedef {{ signal?: InstanceType<typeof import('./event-target').AbortSignal>, close?: string[] }} Options */

const errorMonitor = Symbol('events.errorMonitor')
const captureRejectionSymbol = Symbol.for('nodejs.rejection')
const capturing = Symbol('capturing')

/** @param {object} emitter @param {string | symbol} name @param {unknown} value */
const hide = (emitter, name, value) => Object.defineProperty(emitter, name, { value, writable: true, configurable: true })

/** @param {any} emitter @returns {Record<Name, Listener[]>} */
function listenersOf(emitter) {
  if (!Object.hasOwn(emitter, '_events') || !emitter._events) hide(emitter, '_events', Object.create(null))
  return emitter._events
}

/** @param {any} emitter @param {Name} name @param {Listener} listener @param {boolean} first */
function add(emitter, name, listener, first) {
  expectType(listener, 'function', 'listener')
  if (listenersOf(emitter).newListener) emitter.emit('newListener', name, listener.listener ?? listener)
  const all = listenersOf(emitter)
  // The list is replaced, never changed, so that an emit in progress keeps the one it began with.
  all[name] = first ? [listener, ...(all[name] ?? [])] : [...(all[name] ?? []), listener]
  return emitter
}

/** @param {any} emitter @param {Name} name @param {Listener} listener @returns {Listener} */
function onceOnly(emitter, name, listener) {
  expectType(listener, 'function', 'listener')
  let called = false
  /** @param {unknown[]} args */
  function wrapper(...args) {
    if (called) return undefined
    called = true
    emitter.removeListener(name, wrapper)
    return listener.apply(emitter, args)
  }
  wrapper.listener = listener
  return wrapper
}

/** @param {any} emitter @param {any} result of a listener @param {Name} name @param {unknown[]} args */
function capture(emitter, result, name, args) {
  result?.then?.(undefined, (/** @type {unknown} */ error) => require('./native').nextTick(() => {
    if (emitter[captureRejectionSymbol]) return emitter[captureRejectionSymbol](error, name, ...args)
    emitter[capturing] = false
    try {
      emitter.emit('error', error)
    } finally {
      emitter[capturing] = true
    }
  }))
}

/** @param {unknown} count */
function checkCount(count) {
  if (typeof count !== 'number' || !(count >= 0)) throw outOfRange('n', 'a non-negative number', count)
}

/**
 * A function rather than a class, because older code calls it: EventEmitter.call(this).
 * @this {object} @param {{ captureRejections?: boolean }} [options]
 */
function EventEmitter(options) {
  if (options?.captureRejections || EventEmitter.captureRejections) hide(this, capturing, true)
}

/** @type {Record<string, (this: any, name: any, ...args: any[]) => any>} */
const methods = {
  addListener(name, listener) {
    return add(this, name, listener, false)
  },
  prependListener(name, listener) {
    return add(this, name, listener, true)
  },
  once(name, listener) {
    this.on(name, onceOnly(this, name, listener))
    return this
  },
  prependOnceListener(name, listener) {
    this.prependListener(name, onceOnly(this, name, listener))
    return this
  },
  removeListener(name, listener) {
    expectType(listener, 'function', 'listener')
    const all = listenersOf(this)
    const at = all[name]?.findLastIndex((added) => added === listener || added.listener === listener) ?? -1
    if (at < 0) return this
    all[name] = all[name].toSpliced(at, 1)
    if (all[name].length === 0) delete all[name]
    if (all.removeListener) this.emit('removeListener', name, listener.listener ?? listener)
    return this
  },
  removeAllListeners(...names) {
    const all = listenersOf(this)
    for (const name of names.length > 0 ? names : [...Reflect.ownKeys(all).filter((key) => key !== 'removeListener'), 'removeListener']) {
      for (const listener of all[name]?.toReversed() ?? []) this.removeListener(name, listener)
    }
    return this
  },
  emit(name, ...args) {
    if (name === 'error' && listenersOf(this)[errorMonitor]) this.emit(errorMonitor, ...args)
    const listeners = listenersOf(this)[name]
    if (!listeners && name === 'error') {
      if (args[0] instanceof Error) throw args[0]
      throw Object.assign(coded(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${require('./inspect').inspect(args[0])})`), { context: args[0] })
    }
    if (!listeners) return false
    for (const listener of listeners) {
      const result = listener.apply(this, args)
      if (this[capturing]) capture(this, result, name, args)
    }
    return true
  },
  rawListeners(name) {
    return [...(listenersOf(this)[name] ?? [])]
  },
  listeners(name) {
    return (listenersOf(this)[name] ?? []).map((added) => added.listener ?? added)
  },
  listenerCount(name, listener) {
    const added = listenersOf(this)[name] ?? []
    return (listener ? added.filter((each) => each === listener || each.listener === listener) : added).length
  },
  eventNames() {
    return Reflect.ownKeys(listenersOf(this))
  },
  setMaxListeners(count) {
    checkCount(count)
    return hide(this, '_maxListeners', count)
  },
  getMaxListeners() {
    return this._maxListeners ?? EventEmitter.defaultMaxListeners
  },
}

Object.assign(EventEmitter.prototype, methods, { on: methods.addListener, off: methods.removeListener })

/**
 * Listens on an emitter or an EventTarget, and for what ends the wait: an error, or the signal.
 * @param {any} emitter @param {Name} name @param {Options | undefined} options @param {Listener} heard @param {Listener} failed @param {Listener} [closed]
 * @returns {() => void} removes the listeners
 */
function watch(emitter, name, options, heard, failed, closed) {
  const signal = options?.signal
  if (signal?.aborted) throw abortError(signal)
  const [on, off] = typeof emitter?.on === 'function' ? ['on', 'removeListener'] : ['addEventListener', 'removeEventListener']
  if (typeof emitter?.[on] !== 'function') throw wrongType('emitter', 'an instance of EventEmitter', emitter)
  const all = [[name, heard], ...(on === 'on' && name !== 'error' ? [['error', failed]] : []), ...(options?.close ?? []).map((last) => [last, closed])]
  const aborted = () => signal && failed(abortError(signal))
  for (const pair of all) emitter[on](...pair)
  signal?.addEventListener('abort', aborted)
  return () => {
    for (const pair of all) emitter[off](...pair)
    signal?.removeEventListener('abort', aborted)
  }
}

/** @param {any} emitter @param {Name} name @param {Options} [options] @returns {AsyncIterableIterator<any>} */
EventEmitter.on = function (emitter, name, options) {
  const end = { value: undefined, done: true }
  /** @type {(() => unknown)[]} what has happened, and nobody has asked for */
  let waiting = []
  let taken = 0
  /** @type {((outcome: unknown) => void)[]} */
  const askers = []
  let over = false
  const push = (/** @type {() => unknown} */ outcome) => (askers.length > 0 ? askers.shift()?.(outcome()) : waiting.push(outcome))
  function stop() {
    over = true
    detach()
    for (const asker of askers.splice(0)) asker(end)
  }
  /** @param {unknown} error */
  function failed(error) {
    push(() => Promise.reject(error))
    stop()
  }
  const detach = watch(emitter, name, options, (...value) => push(() => ({ value, done: false })), failed, stop)
  /** @type {any} */
  const events = {
    next() {
      if (taken < waiting.length) return Promise.resolve(waiting[taken++]())
      ;[waiting, taken] = [[], 0]
      return over ? Promise.resolve(end) : new Promise((resolve) => askers.push(resolve))
    },
    return: async () => (stop(), end),
    throw: failed,
    [Symbol.asyncIterator]: () => events,
  }
  return events
}

/** @param {any} emitter @param {Name} name @param {Options} [options] */
EventEmitter.once = (emitter, name, options) =>
  new Promise((resolve, reject) => {
    const detach = watch(emitter, name, options, (...args) => (detach(), resolve(args)), (error) => (detach(), reject(error)))
  })

/** @param {any} signal @param {() => void} listener */
EventEmitter.addAbortListener = function (signal, listener) {
  if (signal.aborted) Promise.resolve().then(listener)
  else signal.addEventListener('abort', listener, { once: true })
  return { [Reflect.get(Symbol, 'dispose') ?? Symbol.for('nodejs.dispose')]: () => signal.removeEventListener('abort', listener) }
}

/** No limit is ever enforced, so an EventTarget needs none. @param {number} count @param {any[]} emitters */
EventEmitter.setMaxListeners = function (count = EventEmitter.defaultMaxListeners, ...emitters) {
  checkCount(count)
  if (emitters.length === 0) EventEmitter.defaultMaxListeners = count
  for (const emitter of emitters) hide(emitter, '_maxListeners', count)
}

EventEmitter.defaultMaxListeners = 10
EventEmitter.captureRejections = false

module.exports = Object.assign(EventEmitter, {
  EventEmitter, errorMonitor, captureRejectionSymbol,
  getMaxListeners: (/** @type {any} */ emitter) => emitter._maxListeners ?? EventEmitter.defaultMaxListeners,
  getEventListeners: (/** @type {any} */ emitter, /** @type {any} */ name) => emitter.listeners?.(name) ?? require('./event-target').listenersOf(emitter, name),
  listenerCount: (/** @type {any} */ emitter, /** @type {Name} */ name) => methods.listenerCount.call(emitter, name),
})
