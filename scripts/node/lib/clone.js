const native = require('./native')

const errorTypes = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError]

/** @param {string} what */
const uncloneable = (what) => new (require('./errors').DOMException)(`${what} could not be cloned.`, 'DataCloneError')

/** Copies what has no members to follow, or else returns undefined. @param {any} value @param {Map<object, unknown>} copies */
function copyLeaf(value, copies) {
  if (value instanceof Date) return new Date(value.getTime())
  if (value instanceof RegExp) return new RegExp(value.source, value.flags)
  if (value instanceof ArrayBuffer) return value.slice(0)
  if (value[Symbol.toStringTag] === 'SharedArrayBuffer') return value
  if (value instanceof DataView) return new DataView(copy(value.buffer, copies), value.byteOffset, value.byteLength)
  if (ArrayBuffer.isView(value)) {
    const type = Reflect.get(globalThis, Reflect.get(value, Symbol.toStringTag))
    return new type(copy(value.buffer, copies), value.byteOffset, Reflect.get(value, 'length'))
  }
  if ([Number, String, Boolean, BigInt].some((box) => value instanceof box)) return Object(value.valueOf())
  if (value instanceof WeakMap || value instanceof WeakSet || value instanceof Promise) throw uncloneable(`#<${value.constructor.name}>`)
  return undefined
}

/** @param {any} value @param {Map<object, unknown>} copies @returns {any} */
function copy(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol') throw uncloneable(String(value))
  if (typeof value !== 'object' || value === null) return value
  if (copies.has(value)) return copies.get(value)
  const plain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  /** @type {any} */
  let twin = plain ? undefined : copyLeaf(value, copies)
  const remember = (/** @type {unknown} */ made) => copies.set(value, (twin = made))
  if (twin) {
    remember(twin)
  } else if (!plain && value instanceof Map) {
    remember(new Map())
    for (const [key, item] of value) twin.set(copy(key, copies), copy(item, copies))
  } else if (!plain && value instanceof Set) {
    remember(new Set())
    for (const item of value) twin.add(copy(item, copies))
  } else if (!plain && native.classOf(value) === 'Error') {
    remember(new (errorTypes.find((type) => type.name === value.name) ?? Error)(value.message))
    twin.stack = value.stack
    if ('cause' in value) Object.defineProperty(twin, 'cause', { value: copy(value.cause, copies), writable: true, configurable: true })
  } else {
    remember(Array.isArray(value) ? Array(value.length) : {})
    for (const key of Object.keys(value)) {
      if (key !== '__proto__') twin[key] = copy(value[key], copies)
      else Object.defineProperty(twin, key, { value: copy(value[key], copies), writable: true, configurable: true, enumerable: true })
    }
  }
  return twin
}

/** @param {unknown} value @param {{ transfer?: ArrayBuffer[] }} [options] */
function structuredClone(value, options) {
  const twin = copy(value, new Map())
  for (const buffer of options?.transfer ?? []) native.detach(buffer)
  return twin
}

module.exports = { structuredClone }
