const native = require('./native')

/** @param {unknown} value */
const tagOf = (value) => (Object(value) === value ? Object.prototype.toString.call(value).slice('[object '.length, -1) : '')
const boxes = ['Number', 'String', 'Boolean', 'BigInt', 'Symbol']
const typedArrays = 'Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64'.split(' ').map((name) => name + 'Array')

/** @type {Record<string, (value: unknown) => boolean>} */
const types = {
  isNativeError: (value) => tagOf(value) === 'Error',
  isTypedArray: (value) => typedArrays.includes(tagOf(value)),
  isArrayBufferView: ArrayBuffer.isView,
  isAnyArrayBuffer: (value) => ['ArrayBuffer', 'SharedArrayBuffer'].includes(tagOf(value)),
  isBoxedPrimitive: (value) => boxes.includes(tagOf(value)),
  isGeneratorObject: (value) => tagOf(value) === 'Generator',
  isArgumentsObject: (value) => tagOf(value) === 'Arguments',
  isProxy: (value) => native.isProxy(value),
}
for (const tag of ['Date', 'RegExp', 'Promise', 'Map', 'Set', 'WeakMap', 'WeakSet', 'Map Iterator', 'Set Iterator', 'ArrayBuffer', 'SharedArrayBuffer', 'KeyObject', 'CryptoKey', 'DataView', 'AsyncFunction', 'GeneratorFunction', ...typedArrays]) {
  types['is' + tag.replace(' ', '')] = (value) => tagOf(value) === tag
}
for (const box of boxes) types[`is${box}Object`] = (value) => tagOf(value) === box

module.exports = types
