const timers = require('./timers')
const { abortError } = require('./errors')

/** @typedef {{ signal?: InstanceType<typeof import('./event-target').AbortSignal>, ref?: boolean }} Options */

/** @template T @param {(done: () => void) => ReturnType<typeof timers.setTimeout>} start @param {T} value @param {Options} [options] @returns {Promise<T>} */
function wait(start, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) throw abortError(signal)
    const abort = () => {
      timer.close()
      if (signal) reject(abortError(signal))
    }
    const timer = start(() => {
      signal?.removeEventListener('abort', abort)
      resolve(value)
    })
    if (!ref) timer.unref()
    signal?.addEventListener('abort', abort)
  })
}

/** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
const setTimeout = (delay, value, options) => wait((done) => timers.setTimeout(done, delay), value, options)
/** @param {unknown} [value] @param {Options} [options] */
const setImmediate = (value, options) => wait(timers.setImmediate, value, options)

/** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
function setInterval(delay, value, options) {
  const ticks = {
    next: () => setTimeout(delay, { value, done: false }, options),
    return: async () => ({ value: undefined, done: true }),
    [Symbol.asyncIterator]: () => ticks,
  }
  return ticks
}

const scheduler = {
  wait: (/** @type {number} */ delay, /** @type {Options} */ options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
}

module.exports = { setTimeout, setImmediate, setInterval, scheduler }
