// crypto's KeyObject, and the ways to make one.
const native = require('./native')
const { bytesOf, output } = require('./bytes')
const { coded, unavailable, refuseOptions, expectType } = require('./errors')

/** @type {Record<string, string>} OpenSSL's names for the curves, by those of the web */
const curves = { 'P-224': 'secp224r1', 'P-256': 'prime256v1', 'P-384': 'secp384r1', 'P-521': 'secp521r1' }

/** @type {Record<string, Record<string, [form: string, label: string]>>} */
const forms = {
  private: { pkcs8: ['pkcs8', 'PRIVATE KEY'], pkcs1: ['pkcs1', 'RSA PRIVATE KEY'], sec1: ['sec1', 'EC PRIVATE KEY'] },
  public: { spki: ['spki', 'PUBLIC KEY'], pkcs1: ['pkcs1-public', 'RSA PUBLIC KEY'] },
}

/** The secret itself, or else DER: PKCS #8 or SubjectPublicKeyInfo. @type {(key: KeyObject) => Uint8Array} */
let contentOf

class KeyObject {
  #type
  #content

  static {
    contentOf = (key) => key.#content
  }

  /** @param {string} type secret, private or public @param {Uint8Array | ArrayBuffer} content */
  constructor(type, content) {
    this.#type = type
    this.#content = new Uint8Array(bytesOf(content))
  }

  /** @param {any} key @returns {KeyObject} */
  static from(key) {
    return require('./webcrypto-keys').keyObjectOf(key)
  }

  get type() {
    return this.#type
  }

  get symmetricKeySize() {
    return this.#type === 'secret' ? this.#content.length : undefined
  }

  get asymmetricKeyType() {
    const { kty, crv } = this.export({ format: 'jwk' })
    return this.#type === 'secret' ? undefined : (kty === 'OKP' ? crv : kty).toLowerCase()
  }

  get asymmetricKeyDetails() {
    if (this.#type === 'secret') return undefined
    const { n, e, crv } = this.export({ format: 'jwk' })
    const number = (/** @type {string} */ text) => BigInt('0x' + native.decode(bytesOf(text, 'base64'), 'hex'))
    return n ? { modulusLength: number(n).toString(2).length, publicExponent: number(e) } : curves[crv] ? { namedCurve: curves[crv] } : {}
  }

  get [Symbol.toStringTag]() {
    return 'KeyObject'
  }

  /** @param {{ format?: string, type?: string }} [options] @returns {any} */
  export(options) {
    const secret = this.#type === 'secret'
    if (options?.format === 'jwk') return secret ? { kty: 'oct', k: native.decode(this.#content, 'base64url') } : JSON.parse(native.keyToJWK(this.#content))
    if (secret) return output(new Uint8Array(this.#content))
    refuseOptions(options, 'a key', 'cipher passphrase')
    const [form, label] = forms[this.#type][String(options?.type)] ?? []
    if (!form || !['pem', 'der'].includes(String(options?.format))) {
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', `A ${this.#type} key takes the format jwk, or pem or der with the type ${Object.keys(forms[this.#type]).join(' or ')}`)
    }
    const der = native.convertKey(this.#content, form)
    return options?.format === 'der' ? output(der) : `-----BEGIN ${label}-----\n${native.decode(der, 'base64').replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`
  }

  /** @param {KeyObject} other */
  equals(other) {
    return this.#type === other.#type && native.compare(this.#content, other.#content) === 0
  }
}

/** @param {any} key */
const asKeyObject = (key) => (key?.[Symbol.toStringTag] === 'CryptoKey' ? KeyObject.from(key) : key)

/** @param {any} given a key in any form, or an object with one and its options @param {'private' | 'public'} type */
function asymmetricKey(given, type) {
  const key = asKeyObject(given?.key ?? given)
  if (key instanceof KeyObject && key.type === type) return key
  if (key instanceof KeyObject && key.type !== 'private') throw coded(TypeError, 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE', `Invalid key object type ${key.type}, expected private.`)
  const data = key instanceof KeyObject ? contentOf(key) : bytesOf(given?.format === 'jwk' ? native.keyFromJWK(JSON.stringify(key)) : key, given?.encoding, 'key')
  return new KeyObject(type, native.convertKey(data, type === 'private' ? 'pkcs8' : 'spki'))
}

/** @param {unknown} given @returns {Uint8Array} a copy */
function keyBytes(given) {
  const key = asKeyObject(given)
  if (!(key instanceof KeyObject)) return new Uint8Array(bytesOf(key, undefined, 'key'))
  if (key.type !== 'secret') throw coded(TypeError, 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE', `Invalid key object type ${key.type}, expected secret.`)
  return key.export()
}

const seed = () => require('./random').randomFillSync(new Uint8Array(32))

/** @param {string} type @param {Record<string, any>} [options] @returns {{ publicKey: any, privateKey: any }} */
function generateKeyPairSync(type, options = {}) {
  const { modulusLength, publicExponent = 65537, namedCurve, publicKeyEncoding, privateKeyEncoding } = options
  const curve = Object.keys(curves).find((name) => name === namedCurve || curves[name] === namedCurve)
  const kind = new Map([['rsa', 'RSA'], ['ec', curve], ['ed25519', 'Ed25519'], ['x25519', 'X25519']]).get(type)
  if (!kind) throw unavailable(`A key of the type ${namedCurve ?? type}`, `use rsa, ed25519, x25519, or ec with one of ${Object.keys(curves).join(', ')}`)
  if (kind === 'RSA') expectType(modulusLength, 'number', 'options.modulusLength')
  if (publicExponent !== 65537) throw unavailable(`The exponent ${publicExponent}`, 'use 65537')
  const privateKey = new KeyObject('private', native.generateKey(kind, modulusLength ?? 0, seed()))
  const publicKey = asymmetricKey(privateKey, 'public')
  return { publicKey: publicKeyEncoding ? publicKey.export(publicKeyEncoding) : publicKey, privateKey: privateKeyEncoding ? privateKey.export(privateKeyEncoding) : privateKey }
}

module.exports = { KeyObject, contentOf, asymmetricKey, keyBytes, generateKeyPairSync, seed, curves }
