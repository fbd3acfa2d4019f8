// Packages publish what they do on channels. Plain channels work; tracing ones can have no subscribers.

/** @typedef {(message: unknown, name: string | symbol) => void} Subscriber */

class Channel {
  /** @type {Subscriber[]} */
  #subscribers = []

  /** @param {string | symbol} name */
  constructor(name) {
    this.name = name
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0
  }

  /** @param {Subscriber} subscriber */
  subscribe(subscriber) {
    this.#subscribers = [...this.#subscribers, subscriber]
  }

  /** @param {Subscriber} subscriber */
  unsubscribe(subscriber) {
    const at = this.#subscribers.indexOf(subscriber)
    if (at >= 0) this.#subscribers = this.#subscribers.toSpliced(at, 1)
    return at >= 0
  }

  /** @param {unknown} message */
  publish(message) {
    for (const subscriber of this.#subscribers) subscriber(message, this.name)
  }

  /** @param {unknown} message @param {Function} work @param {unknown} self @param {unknown[]} args */
  runStores(message, work, self, ...args) {
    this.publish(message)
    return work.apply(self, args)
  }
}

/** @type {Record<string | symbol, Channel>} */
const channels = Object.create(null)

/** @param {string | symbol} name */
const channel = (name) => (channels[name] ??= new Channel(name))

/** @param {string} name */
function tracingChannel(name) {
  /** @param {Function} work @param {unknown} _context @param {unknown} self @param {unknown[]} args */
  const trace = (work, _context, self, ...args) => work.apply(self, args)
  const tracing = {
    ...Object.fromEntries(['start', 'end', 'asyncStart', 'asyncEnd', 'error'].map((step) => [step, channel(`tracing:${name}:${step}`)])),
    hasSubscribers: false,
    traceSync: trace,
    tracePromise: trace,
    traceCallback: (/** @type {Function} */ work, /** @type {number} */ _position, /** @type {[unknown, unknown]} */ ...rest) => trace(work, ...rest),
  }
  require('./errors').withhold(tracing, 'tracingChannel', 'subscribe unsubscribe', 'wrap the function yourself')
  return tracing
}

module.exports = {
  Channel, channel, tracingChannel,
  hasSubscribers: (/** @type {string} */ name) => channel(name).hasSubscribers,
  subscribe: (/** @type {string} */ name, /** @type {Subscriber} */ subscriber) => channel(name).subscribe(subscriber),
  unsubscribe: (/** @type {string} */ name, /** @type {Subscriber} */ subscriber) => channel(name).unsubscribe(subscriber),
}
