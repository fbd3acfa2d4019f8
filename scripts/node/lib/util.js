const native = require('./native')
const { expectType, withhold } = require('./errors')
const { format, formatWithOptions } = require('./format')

const custom = Symbol.for('nodejs.util.promisify.custom')

/** @param {any} original */
function promisify(original) {
  expectType(original, 'function', 'original')
  /** @this {unknown} @param {unknown[]} args */
  function promisified(...args) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (/** @type {unknown} */ error, /** @type {unknown} */ value) => (error ? reject(error) : resolve(value)))
    })
  }
  const made = original[custom] ?? Object.defineProperties(Object.setPrototypeOf(promisified, Object.getPrototypeOf(original)), Object.getOwnPropertyDescriptors(original))
  expectType(made, 'function', 'util.promisify.custom')
  return Object.defineProperty(made, custom, { value: made, configurable: true })
}
promisify.custom = custom

/** @param {(...args: unknown[]) => Promise<unknown>} original */
function callbackify(original) {
  /** @this {unknown} @param {any[]} args */
  return function (...args) {
    const callback = args.pop()
    const report = (/** @type {unknown[]} */ ...outcome) => require('./process').nextTick(callback, ...outcome)
    original.apply(this, args).then((value) => report(null, value), (error) => report(error || new Error('Promise was rejected with falsy value')))
  }
}

/** @param {Function} original @param {string} message */
function deprecate(original, message) {
  let warned = false
  /** @this {unknown} @param {unknown[]} args */
  function deprecated(...args) {
    if (!warned) console.warn(`DeprecationWarning: ${message}`)
    warned = true
    return new.target ? Reflect.construct(original, args, new.target) : original.apply(this, args)
  }
  return Object.assign(Object.setPrototypeOf(deprecated, original), original.prototype && { prototype: original.prototype })
}

/** @param {Function} child @param {Function} parent */
function inherits(child, parent) {
  Object.defineProperty(child, 'super_', { value: parent, writable: true, configurable: true })
  Object.setPrototypeOf(child.prototype, parent.prototype)
}

const util = {
  format, formatWithOptions, promisify, callbackify, deprecate, inherits,
  // Older packages still use these.
  isArray: Array.isArray,
  isBuffer: (/** @type {unknown} */ value) => require('./buffer').Buffer.isBuffer(value),
  isDate: (/** @type {unknown} */ value) => require('./util-types').isDate(value),
  isRegExp: (/** @type {unknown} */ value) => require('./util-types').isRegExp(value),
  isError: (/** @type {unknown} */ value) => value instanceof Error,
  isNull: (/** @type {unknown} */ value) => value === null,
  isNullOrUndefined: (/** @type {unknown} */ value) => value === null || value === undefined,
  isObject: (/** @type {unknown} */ value) => typeof value === 'object' && value !== null,
  isPrimitive: (/** @type {unknown} */ value) => Object(value) !== value,
  ...Object.fromEntries(['Boolean', 'Function', 'Number', 'String', 'Symbol', 'Undefined'].map((type) => ['is' + type, (/** @type {unknown} */ value) => typeof value === type.toLowerCase()])),
  _extend: (/** @type {object} */ target, /** @type {unknown} */ source) => (typeof source === 'object' ? Object.assign(target, source) : target),

  stripVTControlCharacters: native.stripEscapes,
  toUSVString: (/** @type {unknown} */ text) => native.decode(native.encode(String(text), 'utf8'), 'utf8'),
  isDeepStrictEqual: (/** @type {unknown} */ a, /** @type {unknown} */ b) => require('./deep-equal').deepEqual(a, b, true),
  parseArgs: (/** @type {object} */ config) => require('./parse-args').parseArgs(config),
  // Only NODE_DEBUG switches such a log on, and scripts have no environment.
  debuglog: () => Object.assign(() => {}, { enabled: false }),
  get inspect() {
    return require('./inspect').inspect
  },
  get types() {
    return require('./util-types')
  },
  get TextEncoder() {
    return require('./text').TextEncoder
  },
  get TextDecoder() {
    return require('./text').TextDecoder
  },
}
withhold(util, 'util', 'styleText parseEnv MIMEType getSystemErrorName', 'use string methods')

module.exports = util
