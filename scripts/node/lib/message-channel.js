// MessageChannel. A script has one thread, so both ports are in it.
const { structuredClone } = require('./clone')
const { Event, EventTarget } = require('./event-target')
const { setImmediate } = require('./timers')

class MessageEvent extends Event {
  /** @param {string} type @param {{ data?: unknown, origin?: string, lastEventId?: string, cancelable?: boolean }} [options] */
  constructor(type, options) {
    super(type, options)
    Object.assign(this, { data: options?.data ?? null, origin: options?.origin ?? '', lastEventId: options?.lastEventId ?? '', ports: [] })
  }
}

/** @type {WeakMap<MessagePort, MessagePort>} */
const partners = new WeakMap()

class MessagePort extends EventTarget {
  /** @type {unknown[] | undefined} the messages that came before anything listened */
  #early = []
  /** @type {((event: unknown) => void) | null} */
  #onmessage = null

  get onmessage() {
    return this.#onmessage
  }

  set onmessage(listener) {
    if (this.#onmessage) this.removeEventListener('message', this.#onmessage)
    if ((this.#onmessage = listener)) this.addEventListener('message', listener)
  }

  /** @param {Parameters<InstanceType<typeof EventTarget>['addEventListener']>} args */
  addEventListener(...args) {
    super.addEventListener(...args)
    if (args[0] === 'message') this.start()
  }

  /** @param {string} type @param {(data: unknown) => void} listener */
  on(type, listener) {
    this.addEventListener(type, (event) => listener(Reflect.get(event, 'data')))
    return this
  }

  start() {
    const early = this.#early ?? []
    this.#early = undefined
    for (const data of early) this.#receive(data)
  }

  /** @param {unknown} data */
  #receive(data) {
    if (this.#early) this.#early.push(data)
    else setImmediate(() => this.dispatchEvent(new MessageEvent('message', { data })))
  }

  /** @param {unknown} data @param {any} [transfer] */
  postMessage(data, transfer) {
    const partner = partners.get(this)
    if (partner) partner.#receive(structuredClone(data, Array.isArray(transfer) ? { transfer } : transfer))
  }

  close() {
    for (const port of [partners.get(this), this]) if (port && partners.delete(port)) setImmediate(() => port.dispatchEvent(new Event('close')))
  }

  // A port never keeps the script running.
  ref() {}
  unref() {}
}

class MessageChannel {
  port1 = new MessagePort()
  port2 = new MessagePort()

  constructor() {
    partners.set(this.port1, this.port2).set(this.port2, this.port1)
  }
}

module.exports = { MessageChannel, MessagePort, MessageEvent }
