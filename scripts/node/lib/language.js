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

/** @param {object} holder @param {object} members */
function addHidden(holder, members, writable = true) {
  for (const key of Reflect.ownKeys(members)) Object.defineProperty(holder, key, { value: Reflect.get(members, key), writable, configurable: true })
  return holder
}

/** Holds the plain object that runs an async generator. */
const runner = Symbol('runner')

/** @param {any} generator @param {string} method @param {unknown} value */
const resume = (generator, method, value) =>
  generator?.[runner]?.[method](value) ?? Promise.reject(new TypeError(`${method} method called on incompatible receiver`))

const asyncIteratorPrototype = addHidden({}, {
  [Symbol.asyncIterator]() {
    return this
  },
})

const generatorPrototype = addHidden(Object.create(asyncIteratorPrototype), {
  /** @param {unknown} value */
  next(value) {
    return resume(this, 'next', value)
  },
  /** @param {unknown} value */
  return(value) {
    return resume(this, 'return', value)
  },
  /** @param {unknown} value */
  throw(value) {
    return resume(this, 'throw', value)
  },
})

/** @param {unknown} first @param {unknown[]} rest the parameters, and then the body */
function AsyncGeneratorFunction(first, ...rest) {
  const texts = first === undefined ? [''] : [first, ...rest].map(String)
  const body = texts.pop()
  const made = { exports: undefined }
  require('./native').evaluate('anonymous', `module.exports = async function* anonymous(${texts}\n) {\n${body}\n}`)({}, undefined, made)
  return __asGeneratorFunction(/** @type {any} */ (made.exports))
}
const functionPrototype = Object.setPrototypeOf(AsyncGeneratorFunction.prototype, Function.prototype)
Object.setPrototypeOf(Object.defineProperty(AsyncGeneratorFunction, 'prototype', { writable: false }), Function)
addHidden(functionPrototype, { constructor: AsyncGeneratorFunction, prototype: generatorPrototype, [Symbol.toStringTag]: 'AsyncGeneratorFunction' }, false)
addHidden(generatorPrototype, { constructor: functionPrototype, [Symbol.toStringTag]: 'AsyncGenerator' }, false)

const instancePrototype = Object.create(generatorPrototype)

/** Makes the plain object that stands for an async generator look like one. @param {object} plain */
const __asGenerator = (plain) => Object.create(instancePrototype, { [runner]: { value: plain } })

/** The same for its function. @param {Function} plain @param {string} [name] */
function __asGeneratorFunction(plain, name) {
  plain.prototype = instancePrototype
  if (name && !plain.name) Object.defineProperty(plain, 'name', { value: name })
  return Object.setPrototypeOf(plain, functionPrototype)
}

module.exports = { WeakRef, FinalizationRegistry, __asGenerator, __asGeneratorFunction, Array: { fromAsync }, Error: { captureStackTrace } }
