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
  return original[custom] ?? Object.defineProperty(promisified, 'name', { value: original.name })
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
  return function (...args) {
    if (!warned) console.warn(`DeprecationWarning: ${message}`)
    warned = true
    return original.apply(this, args)
  }
}

/** @param {Function} child @param {Function} parent */
function inherits(child, parent) {
  Object.defineProperty(child, 'super_', { value: parent, writable: true, configurable: true })
  Object.setPrototypeOf(child.prototype, parent.prototype)
}

const util = {
  format, formatWithOptions, promisify, callbackify, deprecate, inherits,
  isArray: Array.isArray,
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
