// CryptoKey, and how crypto.subtle makes, reads and writes keys.
const native = require('./native')
const { bytesOf, join } = require('./bytes')
const { DOMException, unavailable, wrongType } = require('./errors')
const { KeyObject, asymmetricKey, generateKeyPairSync } = require('./keys')

/** @typedef {{ name: string, [option: string]: any }} Algorithm */

/** @type {Record<string, string>} the type of key that each algorithm takes */
const keyTypes = {
  HMAC: 'secret', 'AES-GCM': 'secret', 'AES-CBC': 'secret', 'AES-CTR': 'secret', 'AES-KW': 'secret', PBKDF2: 'secret', HKDF: 'secret',
  'RSASSA-PKCS1-v1_5': 'rsa', 'RSA-PSS': 'rsa', 'RSA-OAEP': 'rsa', ECDSA: 'ec', ECDH: 'ec', Ed25519: 'ed25519', X25519: 'x25519',
}
const publicUsages = ['verify', 'encrypt', 'wrapKey']

/** @type {(key: CryptoKey) => InstanceType<typeof KeyObject>} */
let keyObjectOf

class CryptoKey {
  #key

  static {
    keyObjectOf = (key) => {
      if (!(key instanceof CryptoKey)) throw wrongType('key', 'an instance of CryptoKey', key)
      return key.#key
    }
  }

  /** @param {InstanceType<typeof KeyObject>} key @param {Algorithm} given @param {boolean} extractable @param {string[]} usages */
  constructor(key, { name, hash, namedCurve }, extractable, usages) {
    const { n, e, crv } = key.export({ format: 'jwk' })
    const badSize = name.startsWith('AES') && ![16, 24, 32].includes(key.symmetricKeySize ?? 0)
    if ((key.asymmetricKeyType ?? 'secret') !== keyTypes[name] || (keyTypes[name] === 'ec' && crv !== namedCurve) || badSize) {
      throw new DOMException(`The key does not fit ${namedCurve ?? name}`, 'DataError')
    }
    this.#key = key
    this.type = key.type
    this.extractable = extractable
    /** @type {Algorithm} */
    this.algorithm = {
      name,
      ...(name.startsWith('AES') || name === 'HMAC' ? { length: 8 * (key.symmetricKeySize ?? 0) } : {}),
      ...(n && { modulusLength: key.asymmetricKeyDetails?.modulusLength, publicExponent: bytesOf(e, 'base64') }),
      ...(keyTypes[name] === 'ec' && { namedCurve }),
      ...((n || name === 'HMAC') && { hash: { name: hashOf(hash) } }),
    }
    this.usages = [...usages]
  }

  get [Symbol.toStringTag]() {
    return 'CryptoKey'
  }
}

/** @param {string | Algorithm} given @param {string[]} [allowed] @returns {Algorithm} */
function algorithmOf(given, allowed = Object.keys(keyTypes)) {
  const options = typeof given === 'string' ? { name: given } : given
  const name = allowed.find((known) => known.toUpperCase() === options.name.toUpperCase())
  if (!name) throw unavailable(`${options.name} for this operation`, `use one of: ${allowed.join(' ')}`)
  return { ...options, name }
}

/** @param {string | Algorithm} hash */
const hashOf = (hash) => algorithmOf(hash, ['SHA-1', 'SHA-256', 'SHA-384', 'SHA-512']).name

/** @param {Algorithm} algorithm @returns {number} in bytes */
const secretSize = ({ length, hash }) => (length ? length / 8 : ['SHA-1', 'SHA-256'].includes(hashOf(hash)) ? 64 : 128)

/** A public key's raw form is its point. @param {Uint8Array} bytes @param {Algorithm} algorithm */
function pointToJWK(bytes, { name, namedCurve }) {
  const part = (/** @type {number} */ start, /** @type {number} */ end) => native.decode(bytes.subarray(start, end), 'base64url')
  const middle = (bytes.length + 1) / 2
  return namedCurve ? { kty: 'EC', crv: namedCurve, x: part(1, middle), y: part(middle, bytes.length) } : { kty: 'OKP', crv: name, x: part(0, bytes.length) }
}

/** @param {string} format @param {any} data @param {Algorithm} algorithm */
function readKey(format, data, algorithm) {
  if (keyTypes[algorithm.name] === 'secret') return new KeyObject('secret', format === 'jwk' ? bytesOf(data.k, 'base64') : bytesOf(data))
  if (format === 'raw') return asymmetricKey({ key: pointToJWK(bytesOf(data), algorithm), format: 'jwk' }, 'public')
  return asymmetricKey({ key: data, format }, format === 'pkcs8' || data.d ? 'private' : 'public')
}

/** @param {string} format @param {any} data @param {string | Algorithm} given @param {boolean} extractable @param {string[]} usages */
function importKey(format, data, given, extractable, usages) {
  const algorithm = algorithmOf(given)
  if (!(keyTypes[algorithm.name] === 'secret' ? ['raw', 'jwk'] : ['raw', 'jwk', 'spki', 'pkcs8']).includes(format)) {
    throw new DOMException(`Unable to import ${algorithm.name} key with format ${format}`, 'NotSupportedError')
  }
  let key
  try {
    key = readKey(format, data, algorithm)
  } catch (error) {
    throw new DOMException(`Invalid keyData: ${Object(error).message}`, 'DataError')
  }
  return new CryptoKey(key, algorithm, extractable, usages)
}

/** The member "alg" of a JWK. @param {Algorithm} algorithm */
function jwkAlgorithm({ name, hash, length }) {
  const bits = hash?.name.slice('SHA-'.length)
  if (name.startsWith('AES')) return `A${length}${name.slice('AES-'.length)}`
  if (name === 'RSA-OAEP') return bits === '1' ? name : `${name}-${bits}`
  return bits && { HMAC: 'HS', 'RSA-PSS': 'PS', 'RSASSA-PKCS1-v1_5': 'RS' }[name] + bits
}

/** @param {string} format @param {CryptoKey} key */
function exportKey(format, key) {
  const object = keyObjectOf(key)
  if (!key.extractable) throw new DOMException('key is not extractable', 'InvalidAccessException')
  const jwk = object.export({ format: 'jwk' })
  const alg = jwkAlgorithm(key.algorithm)
  if (format === 'jwk') return { key_ops: key.usages, ext: true, ...jwk, ...(alg && { alg }) }
  if (format === { public: 'spki', private: 'pkcs8' }[key.type]) return join([object.export({ format: 'der', type: format })]).buffer
  if (format !== 'raw' || jwk.d || jwk.n) throw new DOMException(`Unable to export ${key.algorithm.name} ${key.type} key using ${format} format`, 'InvalidAccessError')
  const uncompressed = 'BA'
  return join((jwk.y ? [uncompressed, jwk.x, jwk.y] : [jwk.k ?? jwk.x]).map((part) => bytesOf(part, 'base64'))).buffer
}

/** @param {string | Algorithm} given @param {boolean} extractable @param {string[]} usages */
function generateKey(given, extractable, usages) {
  const algorithm = algorithmOf(given)
  const type = keyTypes[algorithm.name]
  if (type === 'secret') return importKey('raw', require('./random').randomFillSync(new Uint8Array(secretSize(algorithm))), algorithm, extractable, usages)
  const publicExponent = algorithm.publicExponent?.reduce((/** @type {number} */ value, /** @type {number} */ byte) => value * 256 + byte, 0)
  const { publicKey, privateKey } = generateKeyPairSync(type, { ...algorithm, publicExponent })
  return {
    publicKey: new CryptoKey(publicKey, algorithm, true, usages.filter((usage) => publicUsages.includes(usage))),
    privateKey: new CryptoKey(privateKey, algorithm, extractable, usages.filter((usage) => !publicUsages.includes(usage))),
  }
}

module.exports = { CryptoKey, keyObjectOf, algorithmOf, hashOf, secretSize, importKey, exportKey, generateKey }
