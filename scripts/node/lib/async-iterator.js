// This library is not lowered, so it has no async generators.

const end = { value: undefined, done: true }

/**
 * Makes an async iterator whose calls run one after another, as a generator's do.
 * @param {() => Promise<IteratorResult<unknown>>} next @param {() => unknown} stop runs once, however the iteration ends
 */
function asyncIterator(next, stop) {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve()
  let stopped = false
  async function close() {
    if (!stopped) await ((stopped = true), stop())
    return end
  }
  async function step() {
    let result
    try {
      result = stopped ? end : await next()
    } finally {
      if (!result || result.done) await close()
    }
    return result
  }
  const iterator = {
    next: () => (last = last.then(step, step)),
    return: () => (last = last.then(close, close)),
    throw: (/** @type {unknown} */ error) => /** @type {Promise<typeof end>} */ (iterator.return().then(() => Promise.reject(error))),
    [Symbol.asyncIterator]: () => iterator,
  }
  return iterator
}

module.exports = { asyncIterator, end }
