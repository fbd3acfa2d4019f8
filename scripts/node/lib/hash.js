// Hashes and HMAC.
const native = require('./native')
const { bytesOf, join, output } = require('./bytes')

const hashNames = native.hashNames().split(' ')

/** Takes OpenSSL's and the web's spellings. @param {string} algorithm */
function hashName(algorithm) {
  if (hashNames.includes(algorithm)) return algorithm
  require('./errors').expectType(algorithm, 'string', 'algorithm')
  const name = algorithm.toLowerCase().replace('rsa-', '').replace('withrsaencryption', '').replace('sha-', 'sha').replace('/', '-')
  if (hashNames.includes(name)) return name
  if (['ripemd', 'rmd', 'blake2', 'shake', 'sm3'].some((family) => name.startsWith(family))) {
    throw require('./errors').unavailable(`The hash ${algorithm}`, `use one of ${hashNames.join(', ')}`)
  }
  throw new Error('Digest method not supported')
}

/** A hash or a cipher is a Transform too. Few scripts use that, so one becomes it when a stream's method is first called. */
class LazyTransform {}

const streamMethods = 'on once addListener prependListener off removeListener emit listenerCount write end read pipe setEncoding resume pause destroy'
for (const name of [...streamMethods.split(' '), Symbol.asyncIterator]) {
  /** @this {object} @param {unknown[]} args */
  function value(...args) {
    const { Transform } = require('./stream-duplex')
    if (Object.getPrototypeOf(LazyTransform.prototype) === Object.prototype) Object.setPrototypeOf(LazyTransform.prototype, Transform.prototype)
    if (!Object.hasOwn(this, '_readableState')) Transform.call(this)
    return Transform.prototype[name].apply(this, args)
  }
  Object.defineProperty(LazyTransform.prototype, name, { value, writable: true, configurable: true })
}

/** Gathers what is to be hashed or signed. */
class Collector extends LazyTransform {
  #name
  /** @type {Uint8Array[] | undefined} undefined after the result */
  #parts = []

  /** @param {string} algorithm */
  constructor(algorithm) {
    super()
    this.#name = hashName(algorithm)
  }

  get _algorithm() {
    return this.#name
  }

  #open() {
    if (!this.#parts) throw require('./errors').coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called')
    return this.#parts
  }

  _takeAll(keep = false) {
    const parts = this.#open()
    if (!keep) this.#parts = undefined
    return parts.length === 1 ? parts[0] : join(parts)
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    const bytes = bytesOf(data, encoding)
    this.#open().push(typeof data === 'string' ? bytes : new Uint8Array(bytes))
    return this
  }

  /** @param {unknown} chunk @param {string} _ @param {Function} done */
  _transform(chunk, _, done) {
    this.update(chunk)
    done()
  }
}

class Hash extends Collector {
  #key

  /** @param {string} algorithm @param {Uint8Array} [key] makes it an HMAC */
  constructor(algorithm, key) {
    super(algorithm)
    this.#key = key
  }

  copy() {
    return new Hash(this._algorithm, this.#key).update(this._takeAll(true))
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const data = this._takeAll()
    return output(this.#key ? native.keyedDigest(this._algorithm, this.#key, data) : native.digest(this._algorithm, data), encoding)
  }

  /** @param {Function} done */
  _flush(done) {
    done(null, this.copy().digest())
  }
}

module.exports = { LazyTransform, Collector, Hash, hashName, hashNames }
