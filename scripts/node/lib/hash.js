// Hashes and HMAC.
const native = require('./native')
const { bytesOf, join, output } = require('./bytes')

const hashNames = native.hashNames().split(' ')

/** Takes OpenSSL's and the web's spellings. @param {string} algorithm */
function hashName(algorithm) {
  if (hashNames.includes(algorithm)) return algorithm
  require('./errors').expectType(algorithm, 'string', 'algorithm')
  const name = algorithm.toLowerCase().replace('rsa-', '').replace('sha-', 'sha').replace('/', '-')
  if (hashNames.includes(name)) return name
  if (['ripemd', 'rmd', 'blake2', 'shake', 'sm3'].some((family) => name.startsWith(family))) {
    throw require('./errors').unavailable(`The hash ${algorithm}`, `use one of ${hashNames.join(', ')}`)
  }
  throw new Error('Digest method not supported')
}

class SecretKey {
  #bytes
  type = 'secret'

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = new Uint8Array(bytes)
    this.symmetricKeySize = bytes.length
  }

  export() {
    return output(new Uint8Array(this.#bytes))
  }
}

/** @param {unknown} key @returns {Uint8Array} */
const keyBytes = (key) => (key instanceof SecretKey ? key.export() : new Uint8Array(bytesOf(key, undefined, 'key')))

class Hash {
  #name
  #key
  /** @type {Uint8Array[] | undefined} undefined after the digest */
  #parts = []

  /** @param {string} algorithm @param {Uint8Array} [key] makes it an HMAC */
  constructor(algorithm, key) {
    this.#name = hashName(algorithm)
    this.#key = key
  }

  #open() {
    if (!this.#parts) throw require('./errors').coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called')
    return this.#parts
  }

  /** @param {unknown} data @param {string} [encoding] */
  update(data, encoding) {
    const bytes = bytesOf(data, encoding)
    this.#open().push(typeof data === 'string' ? bytes : new Uint8Array(bytes))
    return this
  }

  // These two let a stream be piped into a hash.
  /** @param {unknown} data */
  write(data) {
    return Boolean(this.update(data))
  }

  end() {
    return this
  }

  copy() {
    const twin = new Hash(this.#name, this.#key)
    twin.#parts = [...this.#open()]
    return twin
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    const parts = this.#open()
    const data = parts.length === 1 ? parts[0] : join(parts)
    this.#parts = undefined
    return output(this.#key ? native.keyedDigest(this.#name, this.#key, data) : native.digest(this.#name, data), encoding)
  }
}

module.exports = { Hash, SecretKey, hashName, hashNames, keyBytes }
