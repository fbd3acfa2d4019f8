// The global crypto: the web's API. Node's own functions are on it too, as they are under node -e.
const { bytesOf, join, withPromise } = require('./bytes')
const { DOMException, unavailable, withhold } = require('./errors')
const node = require('./crypto')

/** @typedef {{ name: string, [option: string]: any }} Algorithm */

/** @type {WeakMap<CryptoKey, Uint8Array>} */
const secrets = new WeakMap()

class CryptoKey {
  type = 'secret'

  /** @param {Algorithm} algorithm @param {boolean} extractable @param {string[]} usages */
  constructor(algorithm, extractable, usages) {
    this.extractable = extractable
    this.algorithm = algorithm
    this.usages = usages
  }
}

/** @param {string | Algorithm} given @param {string} [allowed] @returns {Algorithm} */
function algorithmOf(given, allowed = 'HMAC AES-GCM AES-CBC AES-CTR PBKDF2 HKDF') {
  const algorithm = typeof given === 'string' ? { name: given.toUpperCase() } : { ...given, name: given.name.toUpperCase() }
  if (!allowed.split(' ').includes(algorithm.name)) throw unavailable(`${algorithm.name} for this operation`, `use one of: ${allowed}`)
  return algorithm
}

/** @param {string | Algorithm} hash */
const hashOf = (hash) => algorithmOf(hash, 'SHA-1 SHA-256 SHA-384 SHA-512').name
/** @param {Uint8Array} bytes */
const toArrayBuffer = (bytes) => new Uint8Array(bytes).buffer

/** @param {CryptoKey} key @param {string} usage */
function secretFor(key, usage) {
  if (!key.usages.includes(usage)) throw new DOMException(`Unable to use this key to ${usage}`, 'InvalidAccessError')
  return secrets.get(key)
}

/** @param {string} format */
function checkFormat(format) {
  if (format !== 'raw') throw unavailable(`The key format ${format}`, 'use raw')
}

/** @param {string} format @param {unknown} data @param {string | Algorithm} given @param {boolean} extractable @param {string[]} usages */
function importKey(format, data, given, extractable, usages) {
  checkFormat(format)
  const { name, hash } = algorithmOf(given)
  const secret = new Uint8Array(bytesOf(data))
  const key = new CryptoKey({ name, length: 8 * secret.length, ...(hash && { hash: { name: hashOf(hash) } }) }, extractable, usages)
  secrets.set(key, secret)
  return key
}

/** @param {Algorithm} algorithm @returns {number} in bytes */
const keySize = ({ length, hash }) => (length ? length / 8 : ['SHA-1', 'SHA-256'].includes(hashOf(hash)) ? 64 : 128)

/** @param {string} usage @param {string | Algorithm} given @param {CryptoKey} key @param {unknown} data */
function authenticate(usage, given, key, data) {
  algorithmOf(given, 'HMAC')
  return node.createHmac(key.algorithm.hash.name, secretFor(key, usage)).update(data).digest()
}

/** @param {string} usage @param {Algorithm} given @param {CryptoKey} key @param {number} size */
function derive(usage, given, key, size) {
  const { name, hash, salt, info, iterations } = algorithmOf(given, 'PBKDF2 HKDF')
  const secret = secretFor(key, usage)
  return name === 'HKDF' ? node.hkdfSync(hashOf(hash), secret, salt, info, size) : toArrayBuffer(node.pbkdf2Sync(secret, salt, iterations, size, hashOf(hash)))
}

/** @param {boolean} encrypt @param {Algorithm} given @param {CryptoKey} key @param {unknown} data */
function crypt(encrypt, given, key, data) {
  const { name, iv, counter, additionalData, tagLength = 128 } = algorithmOf(given, 'AES-GCM AES-CBC AES-CTR')
  const secret = secretFor(key, encrypt ? 'encrypt' : 'decrypt')
  const tagSize = name === 'AES-GCM' ? tagLength / 8 : 0
  const { Cipher } = require('./cipher')
  try {
    const cipher = new Cipher(encrypt, name.replace('-', `-${key.algorithm.length}-`), secret, iv ?? counter, { authTagLength: tagSize })
    let input = bytesOf(data)
    if (additionalData) cipher.setAAD(additionalData)
    if (tagSize && !encrypt) {
      cipher.setAuthTag(input.subarray(-tagSize))
      input = input.subarray(0, -tagSize)
    }
    const parts = [cipher.update(input), cipher.final()]
    return join(tagSize && encrypt ? [...parts, cipher.getAuthTag()] : parts).buffer
  } catch {
    throw new DOMException('The operation failed for an operation-specific reason', 'OperationError')
  }
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const operations = {
  digest: (hash, data) => toArrayBuffer(node.createHash(hashOf(hash)).update(data).digest()),
  importKey,
  exportKey(format, key) {
    checkFormat(format)
    if (!key.extractable) throw new DOMException('key is not extractable', 'InvalidAccessException')
    return toArrayBuffer(bytesOf(secrets.get(key)))
  },
  generateKey: (given, extractable, usages) => importKey('raw', node.randomBytes(keySize(algorithmOf(given))), given, extractable, usages),
  sign: (given, key, data) => toArrayBuffer(authenticate('sign', given, key, data)),
  verify(given, key, signature, data) {
    const expected = authenticate('verify', given, key, data)
    return expected.length === signature.byteLength && node.timingSafeEqual(expected, signature)
  },
  encrypt: (given, key, data) => crypt(true, given, key, data),
  decrypt: (given, key, data) => crypt(false, given, key, data),
  deriveBits: (given, key, bits) => derive('deriveBits', given, key, bits / 8),
  deriveKey: (given, key, wanted, extractable, usages) => importKey('raw', derive('deriveKey', given, key, keySize(wanted)), wanted, extractable, usages),
}
const subtle = Object.fromEntries(Object.entries(operations).map(([name, operation]) => [name, withPromise(operation)]))
withhold(subtle, 'crypto.subtle', 'wrapKey unwrapKey', 'use exportKey and encrypt')

/** @type {{ subtle: object }} */
const crypto = Object.create(node, { subtle: { value: subtle } })

module.exports = crypto
