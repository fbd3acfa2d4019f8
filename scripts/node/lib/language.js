// Parts of JavaScript that goja lacks.

/** Holding the target for good is within the standard, and a script's life is short. */
class WeakRef {
  #target

  /** @param {object} target */
  constructor(target) {
    if (Object(target) !== target) throw new TypeError('Invalid WeakRef constructor: invalid target')
    this.#target = target
  }

  deref() {
    return this.#target
  }
}

/** Nothing is ever reported as collected, which the standard allows. */
class FinalizationRegistry {
  /** @type {WeakSet<object>} */
  #tokens = new WeakSet()

  /** @param {unknown} cleanup */
  constructor(cleanup) {
    if (typeof cleanup !== 'function') throw new TypeError('FinalizationRegistry: cleanup must be callable')
  }

  /** @param {object} target @param {unknown} held @param {object} [token] */
  register(target, held, token = undefined) {
    if (Object(target) !== target || target === held) throw new TypeError('FinalizationRegistry.prototype.register: invalid target')
    if (token !== undefined) this.#tokens.add(token)
  }

  /** @param {object} token */
  unregister(token) {
    if (Object(token) !== token) throw new TypeError('FinalizationRegistry.prototype.unregister: invalid token')
    return this.#tokens.delete(token)
  }
}

require('./inherit').tagTypes(WeakRef, FinalizationRegistry)

/** @param {AsyncIterable<unknown> | ArrayLike<unknown>} source @param {(item: unknown, index: number) => unknown} [map] */
async function fromAsync(source, map) {
  const items = []
  for await (const item of Symbol.asyncIterator in Object(source) ? Object(source) : Array.from(Object(source))) {
    items.push(map ? await map(item, items.length) : item)
  }
  return items
}

/** @param {object} target */
function captureStackTrace(target) {
  // An Error has had its stack since it was made.
  if (!Object.hasOwn(target, 'stack')) Object.defineProperty(target, 'stack', { value: new Error().stack, writable: true, configurable: true })
}

const asyncGenerator = Object.create(Object.prototype, { [Symbol.toStringTag]: { value: 'AsyncGenerator' } })

/** Makes the plain object that stands for an async generator look like one. @param {any} plain */
const __asGenerator = (plain) => Object.create(asyncGenerator, Object.fromEntries(Reflect.ownKeys(plain).map((key) => [key, { value: plain[key] }])))

module.exports = { WeakRef, FinalizationRegistry, __asGenerator, Array: { fromAsync }, Error: { captureStackTrace } }
