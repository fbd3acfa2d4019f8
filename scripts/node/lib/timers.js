const native = require('./native')

/** @type {Map<number, Timeout>} the timers whose number a script has asked for */
const numbered = new Map()
let lastNumber = 0

/** @param {unknown} callback */
function checkCallback(callback) {
  if (typeof callback !== 'function') require('./errors').expectType(callback, 'function', 'callback')
}

class Timeout {
  /** @type {object | undefined} */
  #timer
  #fire
  #delay
  #held = true
  #closed = false
  #number = 0

  /** @param {Function} callback @param {unknown[]} args @param {number} delay zero for an immediate @param {boolean} repeats */
  constructor(callback, args, delay, repeats) {
    checkCallback(callback)
    this.#delay = delay
    this.#fire = () => {
      if (repeats) this.refresh()
      callback.apply(this, args)
    }
    this.refresh()
  }

  refresh() {
    if (this.#closed) return this
    if (this.#timer) native.stopTimer(this.#timer)
    this.#timer = native.startTimer(this.#fire, this.#delay)
    return this.#held ? this : this.unref()
  }

  close() {
    this.#closed = true
    if (this.#timer) native.stopTimer(this.#timer)
    numbered.delete(this.#number)
    return this
  }

  /** @param {boolean} held */
  #hold(held) {
    this.#held = held
    if (this.#timer) native.holdTimer(this.#timer, held)
    return this
  }

  ref() {
    return this.#hold(true)
  }

  unref() {
    return this.#hold(false)
  }

  hasRef() {
    return this.#held
  }

  [Symbol.toPrimitive]() {
    numbered.set((this.#number ||= ++lastNumber), this)
    return this.#number
  }
}

/** @param {unknown} delay */
const milliseconds = (delay) => (Number(delay) >= 1 && Number(delay) < 2 ** 31 ? Math.trunc(Number(delay)) : 1)

/** @param {Function} callback @param {number} [delay] @param {unknown[]} args */
const setTimeout = (callback, delay, ...args) => new Timeout(callback, args, milliseconds(delay), false)
/** @param {Function} callback @param {number} [delay] @param {unknown[]} args */
const setInterval = (callback, delay, ...args) => new Timeout(callback, args, milliseconds(delay), true)
/** @param {Function} callback @param {unknown[]} args */
const setImmediate = (callback, ...args) => new Timeout(callback, args, 0, false)

/** @param {unknown} timer */
function clearTimeout(timer) {
  const found = timer instanceof Timeout ? timer : numbered.get(Number(timer))
  found?.close()
}

/** @param {() => void} callback */
function queueMicrotask(callback) {
  checkCallback(callback)
  Promise.resolve().then(() => void callback())
}

const promisified = Symbol.for('nodejs.util.promisify.custom')
Object.defineProperty(setTimeout, promisified, { get: () => require('./timers-promises').setTimeout })
Object.defineProperty(setImmediate, promisified, { get: () => require('./timers-promises').setImmediate })

module.exports = {
  setTimeout, setInterval, setImmediate, clearTimeout, clearInterval: clearTimeout, clearImmediate: clearTimeout, queueMicrotask,
  get promises() {
    return require('./timers-promises')
  },
}
