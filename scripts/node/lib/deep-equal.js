// Deep comparison, for assert and util.
const native = require('./native')
const { bytesOf, isArrayBuffer } = require('./bytes')

/** @param {unknown} value @returns {value is object} */
const isObject = (value) => typeof value === 'object' && value !== null
/** @param {unknown} a @param {unknown} b */
// oxlint-disable-next-line eqeqeq -- this is what assert.equal means
const looselyEqual = (a, b) => a == b || Object.is(a, b)

/** @param {any} a @param {any} b @param {boolean} strict @param {Map<object, object>} [open] the pairs being compared @returns {boolean} */
function deepEqual(a, b, strict, open = new Map()) {
  if (!isObject(a) || !isObject(b)) return strict ? Object.is(a, b) : !isObject(a) && !isObject(b) && looselyEqual(a, b)
  if (a === b || open.get(a) === b) return true
  if (strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false
  if (Object.prototype.toString.call(a) !== Object.prototype.toString.call(b)) return false
  open.set(a, b)
  const same = (/** @type {unknown} */ x, /** @type {unknown} */ y) => deepEqual(x, y, strict, open)
  const equal = sameInside(a, b, same) && (isLongView(a) || sameProperties(a, b, strict, same))
  open.delete(a)
  return equal
}

/** Listing the keys of so many bytes, for the sake of a stray property, would take too long. @param {object} value */
const isLongView = (value) => ArrayBuffer.isView(value) && value.byteLength > 4096

/** @typedef {(a: unknown, b: unknown) => boolean} Same */

/** @param {any} a @param {any} b @param {Same} same */
function sameInside(a, b, same) {
  if (Array.isArray(a)) return a.length === b.length
  if (a instanceof RegExp) return String(a) === String(b) && a.lastIndex === b.lastIndex
  if (a instanceof Error) return a.name === b.name && a.message === b.message && same(a.cause, b.cause) && same(Object(a).errors, b.errors)
  // These hold their state in private fields.
  const tag = a[Symbol.toStringTag]
  if (tag === 'URL' || tag === 'URLSearchParams') return String(a) === String(b)
  if (tag === 'KeyObject') return a.equals(b)
  if (tag === 'CryptoKey') return require('./keys').KeyObject.from(a).equals(require('./keys').KeyObject.from(b))
  if (tag === 'Headers') return same([...a], [...b])
  if (isLongView(a) || a instanceof DataView || isArrayBuffer(a)) return native.compare(bytesOf(a), bytesOf(b)) === 0
  if (a instanceof Map || a instanceof Set) return a.size === b.size && sameEntries(a, b, same)
  return ![Date, Number, String, Boolean, BigInt, Symbol].some((box) => a instanceof box) || Object.is(a.valueOf(), b.valueOf())
}

/** @param {any} a @param {any} b @param {Same} same */
function sameEntries(a, b, same) {
  const unmatched = (/** @type {any} */ from, /** @type {any} */ other) =>
    [...from.entries()].filter(([key, value]) => !other.has(key) || (other instanceof Map && !same(value, other.get(key))))
  const candidates = unmatched(b, a)
  return unmatched(a, b).every((entry) => {
    const at = candidates.findIndex((candidate) => same(entry, candidate))
    return at >= 0 && candidates.splice(at, 1)
  })
}

/** @param {any} a @param {any} b @param {boolean} strict @param {Same} same */
function sameProperties(a, b, strict, same) {
  const listed = (/** @type {object} */ value, /** @type {PropertyKey} */ key) => Object.prototype.propertyIsEnumerable.call(value, key)
  const keysOf = (/** @type {object} */ value) => (strict ? Reflect.ownKeys(value).filter((key) => listed(value, key)) : Object.keys(value))
  const keys = keysOf(a)
  return keys.length === keysOf(b).length && keys.every((key) => listed(b, key) && same(a[key], b[key]))
}

module.exports = { deepEqual, looselyEqual }
