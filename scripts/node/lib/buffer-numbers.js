// Buffer's methods that read and write numbers.

/** @param {Uint8Array} bytes @param {number} offset @param {number} size */
function checkOffset(bytes, offset, size) {
  if (offset >= 0 && offset + size <= bytes.length && Number.isInteger(offset)) return
  const { coded, outOfRange, expectType } = require('./errors')
  expectType(offset, 'number', 'offset')
  if (bytes.length < size) throw coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', 'Attempt to access memory outside buffer bounds')
  throw outOfRange('offset', Number.isInteger(offset) ? `>= 0 and <= ${bytes.length - size}` : 'an integer', offset)
}

/** @param {number} size */
function checkSize(size) {
  if (!Number.isInteger(size) || size < 1 || size > 6) throw require('./errors').outOfRange('byteLength', '>= 1 and <= 6', size)
  return size
}

/** @param {any} prototype @param {string} name @param {number | undefined} fixedSize @param {boolean} signed @param {boolean} little */
function addInteger(prototype, name, fixedSize, signed, little) {
  /** @this {Uint8Array} */
  prototype['read' + name] = function (offset = 0, givenSize = 0) {
    const size = fixedSize ?? checkSize(givenSize)
    checkOffset(this, offset, size)
    let value = 0
    for (let i = 0; i < size; i++) value = value * 256 + this[offset + (little ? size - 1 - i : i)]
    return signed && value >= 2 ** (8 * size - 1) ? value - 2 ** (8 * size) : value
  }
  /** @this {Uint8Array} @param {number} value */
  prototype['write' + name] = function (value, offset = 0, givenSize = 0) {
    const size = fixedSize ?? checkSize(givenSize)
    const span = 2 ** (8 * size)
    const least = signed ? -span / 2 : 0
    if (value < least || value >= least + span) throw require('./errors').outOfRange('value', `>= ${least} and <= ${least + span - 1}`, value)
    checkOffset(this, offset, size)
    for (let i = 0, rest = Math.trunc(value); i < size; i++, rest = Math.floor(rest / 256)) this[offset + (little ? i : size - 1 - i)] = rest
    return offset + size
  }
}

/** @param {any} prototype @param {string} name @param {string} type as DataView names it @param {number} size @param {boolean} little */
function addViewed(prototype, name, type, size, little) {
  /** @param {Uint8Array} bytes @param {number} offset @returns {any} */
  const view = (bytes, offset) => {
    checkOffset(bytes, offset, size)
    return new DataView(bytes.buffer, bytes.byteOffset + offset, size)
  }
  /** @this {Uint8Array} */
  prototype['read' + name] = function (offset = 0) {
    return view(this, offset)['get' + type](0, little)
  }
  /** @this {Uint8Array} @param {number | bigint} value */
  prototype['write' + name] = function (value, offset = 0) {
    if (typeof value === 'bigint' && value !== (type === 'BigInt64' ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value))) {
      throw require('./errors').outOfRange('value', 'within 64 bits', value)
    }
    view(this, offset)['set' + type](0, value, little)
    if (Number.isNaN(value)) this[little ? offset : offset + size - 1] = 0 // Go's NaN has its lowest bit set
    return offset + size
  }
}

/** @param {any} prototype */
function addNumberMethods(prototype) {
  for (const kind of ['Int', 'UInt', 'Uint']) {
    const signed = kind === 'Int'
    addInteger(prototype, kind + '8', 1, signed, true)
    for (const order of ['LE', 'BE']) {
      addInteger(prototype, kind + order, undefined, signed, order === 'LE')
      addInteger(prototype, kind + '16' + order, 2, signed, order === 'LE')
      addInteger(prototype, kind + '32' + order, 4, signed, order === 'LE')
      addViewed(prototype, `Big${kind}64${order}`, signed ? 'BigInt64' : 'BigUint64', 8, order === 'LE')
    }
  }
  for (const order of ['LE', 'BE']) {
    addViewed(prototype, 'Float' + order, 'Float32', 4, order === 'LE')
    addViewed(prototype, 'Double' + order, 'Float64', 8, order === 'LE')
  }
  for (const size of [2, 4, 8]) {
    /** @this {Uint8Array} */
    prototype['swap' + 8 * size] = function () {
      if (this.length % size !== 0) {
        throw require('./errors').coded(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${8 * size}-bits`)
      }
      for (let at = 0; at < this.length; at += size) this.subarray(at, at + size).reverse()
      return this
    }
  }
}

module.exports = { addNumberMethods }
