// SharedArrayBuffer and Atomics. A script has one thread, so nothing is shared and every operation is atomic.
const native = require('./native')
const { tagTypes } = require('./inherit')

/** @type {WeakSet<object>} */
const shared = new WeakSet()

/** @param {any} buffer */
function sizeOf(buffer) {
  if (!shared.has(buffer)) throw new TypeError('The receiver is not a SharedArrayBuffer')
  return Reflect.get(ArrayBuffer.prototype, 'byteLength', buffer)
}

class SharedArrayBuffer {
  /** @param {number} size @param {object} [options] */
  constructor(size, options = undefined) {
    require('./errors').refuseOptions(options, 'SharedArrayBuffer', 'maxByteLength')
    const buffer = Reflect.construct(ArrayBuffer, [size], new.target)
    shared.add(buffer)
    return buffer
  }

  get byteLength() {
    return sizeOf(this)
  }

  get maxByteLength() {
    return sizeOf(this)
  }

  get growable() {
    return sizeOf(this) < 0
  }

  /** @this {any} @param {number} [start] @param {number} [end] */
  slice(start, end) {
    const part = new Uint8Array(this, 0, sizeOf(this)).subarray(start, end)
    /** @type {any} */
    const copy = new SharedArrayBuffer(part.length)
    new Uint8Array(copy).set(part)
    return copy
  }
}

const typeGetter = Object.getPrototypeOf(Uint8Array.prototype)

/** @param {unknown} array @returns {string} */
const typeOf = (array) => Reflect.get(typeGetter, Symbol.toStringTag, array) ?? ''

/** Checks the array, and returns the index as a number. @param {any} array @param {any} index */
function place(array, index, waits = false) {
  if (!(waits ? /^(Int32|BigInt64)Array$/ : /^(Big)?(Int|Uint)\d+Array$/).test(typeOf(array))) throw new TypeError(`The array is not ${waits ? 'an int32 or BigInt64' : 'an integer'} typed array`)
  const { length } = array
  const at = Math.trunc(+index) || 0
  if (at < 0 || at >= length) throw new RangeError('Invalid atomic access index')
  return at
}

/** @param {unknown} array @param {any} value @returns {any} */
const operand = (array, value) => (typeOf(array).startsWith('Big') ? BigInt.asIntN(2 ** 16, value) : Math.trunc(+value) || 0)

/** The value as the array would hold it. @param {unknown} array @param {unknown} value */
const stored = (array, value) => Reflect.get(globalThis, typeOf(array)).of(operand(array, value))[0]

/** @param {any} array @param {unknown} index @param {unknown} value @param {any} timeout */
function beginWait(array, index, value, timeout) {
  if (!shared.has(Reflect.get(typeGetter, 'buffer', array))) throw new TypeError('The array is not a shared typed array')
  const at = place(array, index, true)
  const expected = stored(array, value)
  const delay = +timeout
  return { at, equal: array[at] === expected, delay: Number.isNaN(delay) ? Infinity : Math.max(delay, 0) }
}

/** @type {Set<{ buffer: unknown, offset: number, wake(outcome: string): void }>} */
const waiters = new Set()

/** @param {any} array @param {number} at */
const offsetOf = (array, at) => array.byteOffset + at * array.BYTES_PER_ELEMENT

/** @type {Record<string, (array: any, index: any, first: any, second: any) => unknown>} */
const methods = {
  isLockFree: (size) => [1, 2, 4, 8].includes(Math.trunc(+size)),
  load: (array, index) => array[place(array, index)],
  store: (array, index, value) => (array[place(array, index)] = operand(array, value)),
  compareExchange(array, index, expected, value) {
    const [at, wanted, next] = [place(array, index), stored(array, expected), operand(array, value)]
    const before = array[at]
    if (before === wanted) array[at] = next
    return before
  },
  wait(array, index, value, timeout) {
    const { equal, delay } = beginWait(array, index, value, timeout)
    if (!equal) return 'not-equal'
    if (delay === Infinity) throw require('./errors').unavailable('Atomics.wait with no timeout', 'no other thread could end it')
    native.sleep(delay)
    return 'timed-out'
  },
  waitAsync(array, index, value, timeout) {
    const { at, equal, delay } = beginWait(array, index, value, timeout)
    if (!equal || delay === 0) return { async: false, value: equal ? 'timed-out' : 'not-equal' }
    const outcome = new Promise((resolve) => {
      const timer = delay < Infinity ? require('./timers').setTimeout(() => waiter.wake('timed-out'), delay) : undefined
      const waiter = { buffer: array.buffer, offset: offsetOf(array, at), wake: (/** @type {string} */ how) => (timer?.close(), waiters.delete(waiter), resolve(how)) }
      waiters.add(waiter)
    })
    return { async: true, value: outcome }
  },
  notify(array, index, count) {
    const offset = offsetOf(array, place(array, index, true))
    const woken = [...waiters].filter((waiter) => waiter.buffer === array.buffer && waiter.offset === offset).slice(0, count === undefined ? count : Math.max(+count, 0))
    for (const waiter of woken) waiter.wake('ok')
    return woken.length
  },
}

/** @type {Record<string, (a: any, b: any) => unknown>} */
const changes = { add: (a, b) => a + b, sub: (a, b) => a - b, and: (a, b) => a & b, or: (a, b) => a | b, xor: (a, b) => a ^ b, exchange: (_, b) => b }
for (const [name, change] of Object.entries(changes)) {
  methods[name] = (array, index, value) => {
    const [at, given] = [place(array, index), stored(array, value)]
    const before = array[at]
    array[at] = change(before, given)
    return before
  }
}

const Atomics = Object.defineProperty({}, Symbol.toStringTag, { value: 'Atomics', configurable: true })
for (const [name, value] of Object.entries(methods)) {
  Object.defineProperty(Atomics, name, { value: Object.defineProperty(value, 'name', { value: name }), writable: true, configurable: true })
}
tagTypes(SharedArrayBuffer)

module.exports = { SharedArrayBuffer, Atomics }
