// What readable and writable web streams share.

/** A promise with its two functions. Its rejection need not be handled. */
function deferred() {
  /** @type {{ promise: Promise<any>, resolve(value?: unknown): void, reject(reason: unknown): void }} */
  const made = /** @type {any} */ ({})
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }))
  made.promise.catch(() => {})
  return made
}

/** @param {string} message */
const invalidState = (message) => require('./errors').coded(TypeError, 'ERR_INVALID_STATE', 'Invalid state: ' + message)

/** @typedef {{ highWaterMark?: number, size?: (chunk: any) => number }} Strategy */

/** Chunks, and how much room they leave. */
class Queue {
  /** @type {{ chunk: any, size: number }[]} */
  entries = []
  #size

  /** @param {Strategy | undefined} strategy @param {number} usualMark */
  constructor(strategy, usualMark) {
    this.room = Number(strategy?.highWaterMark ?? usualMark)
    if (!(this.room >= 0)) throw new RangeError("The property 'strategy.highWaterMark' is invalid")
    this.#size = strategy?.size
  }

  /** @param {unknown} chunk @param {object} [more] */
  add(chunk, more) {
    const size = this.#size ? Number(this.#size(chunk)) : 1
    if (!(size >= 0 && size < Infinity)) throw new RangeError("The argument 'size' is invalid")
    this.entries.push({ chunk, size, ...more })
    this.room -= size
  }

  /** @returns {any} */
  take() {
    this.room += this.entries[0].size
    return this.entries.shift()
  }
}

class CountQueuingStrategy {
  /** @param {{ highWaterMark: number }} options */
  constructor({ highWaterMark }) {
    this.highWaterMark = highWaterMark
  }

  /** @param {any} [_chunk] */
  size(_chunk) {
    return 1
  }
}

class ByteLengthQueuingStrategy extends CountQueuingStrategy {
  /** @param {ArrayBufferView} chunk */
  size(chunk) {
    return chunk.byteLength
  }
}

module.exports = { deferred, invalidState, Queue, CountQueuingStrategy, ByteLengthQueuingStrategy }
