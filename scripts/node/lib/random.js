const native = require('./native')
const { bytesOf } = require('./bytes')

/** @template T @param {T} target @param {number} [size] */
function randomFillSync(target, offset = 0, size) {
  const unit = Reflect.get(Object(target), 'BYTES_PER_ELEMENT') ?? 1
  native.randomFill(bytesOf(target).subarray(offset * unit, size === undefined ? undefined : (offset + size) * unit))
  return target
}

function randomUUID() {
  const bytes = randomFillSync(new Uint8Array(16))
  bytes[6] = (bytes[6] & 0x0f) | 0x40
  bytes[8] = (bytes[8] & 0x3f) | 0x80
  const hex = native.decode(bytes, 'hex')
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`
}

/** @param {number} least @param {number} [limit] */
function randomInt(least, limit) {
  if (limit === undefined) [least, limit] = [0, least]
  if (!Number.isSafeInteger(least) || !Number.isSafeInteger(limit)) throw require('./errors').wrongType('max', 'a safe integer', limit)
  const span = limit - least
  const choices = 2 ** 48
  if (span <= 0 || span >= choices) throw require('./errors').outOfRange('max', `greater than the value of "min" (${least})`, limit)
  for (;;) {
    const drawn = randomFillSync(new Uint8Array(6)).reduce((value, byte) => value * 256 + byte, 0)
    // The last, incomplete run of values would favour the low ones.
    if (drawn < choices - (choices % span)) return least + (drawn % span)
  }
}

module.exports = { randomFillSync, randomUUID, randomInt }
