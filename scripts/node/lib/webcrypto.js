// The global crypto: the web's API. Node's own functions are on it too, as they are under node -e.
const native = require('./native')
const { bytesOf, join, withPromise } = require('./bytes')
const { DOMException } = require('./errors')
const node = require('./crypto')
const { keyObjectOf, algorithmOf, hashOf, secretSize, importKey, exportKey, generateKey } = require('./webcrypto-keys')

/** @typedef {import('./webcrypto-keys').Algorithm} Algorithm */
/** @typedef {InstanceType<typeof import('./webcrypto-keys').CryptoKey>} Key */

const signers = ['HMAC', 'RSASSA-PKCS1-v1_5', 'RSA-PSS', 'ECDSA', 'Ed25519']
const ciphers = ['AES-GCM', 'AES-CBC', 'AES-CTR', 'AES-KW', 'RSA-OAEP']

/** @param {unknown} bytes */
const toArrayBuffer = (bytes) => new Uint8Array(bytesOf(bytes)).buffer

/** Joins an algorithm's options with the key, if that may be so used. @param {string | Algorithm} given @param {string[]} allowed @param {Key} key @param {string} usage @returns {Algorithm} */
function prepare(given, allowed, key, usage) {
  const algorithm = algorithmOf(given, allowed)
  const object = keyObjectOf(key)
  if (!key.usages.includes(usage) || key.algorithm.name !== algorithm.name) throw new DOMException(`Unable to use this key to ${usage}`, 'InvalidAccessError')
  const hash = key.algorithm.hash ?? algorithm.hash
  return { ...algorithm, key: object, hash: hash && hashOf(hash) }
}

/** @param {Algorithm} algorithm */
const signingKey = ({ name, key, saltLength }) =>
  name === 'RSA-PSS' ? { key, saltLength, padding: node.constants.RSA_PKCS1_PSS_PADDING } : { key, dsaEncoding: 'ieee-p1363' }

/** @param {Algorithm} algorithm @param {unknown} data */
const sign = (algorithm, data) =>
  algorithm.name === 'HMAC' ? node.createHmac(algorithm.hash, algorithm.key).update(data).digest() : node.sign(algorithm.hash, data, signingKey(algorithm))

/** @param {string} usage @param {Algorithm} given @param {Key} base @param {number | null} bits */
function derive(usage, given, base, bits) {
  const { name, key, hash, salt, info, iterations, public: publicKey } = prepare(given, ['PBKDF2', 'HKDF', 'ECDH', 'X25519'], base, usage)
  const size = Number(bits) / 8
  if (name === 'HKDF') return node.hkdfSync(hash, key, salt, info, size)
  if (name === 'PBKDF2') return toArrayBuffer(node.pbkdf2Sync(key.export(), salt, iterations, size, hash))
  const secret = node.diffieHellman({ privateKey: key, publicKey })
  if (size > secret.length) throw new DOMException('derived bit length is too small', 'OperationError')
  return toArrayBuffer(secret.subarray(0, size || undefined))
}

/** AES key wrap, RFC 3394. @param {boolean} wrap @param {Uint8Array} key @param {Uint8Array} data */
function keyWrap(wrap, key, data) {
  const check = new Uint8Array(8).fill(0xa6)
  const all = join(wrap ? [check, data] : [data])
  const count = all.length / 8 - 1
  if (!Number.isInteger(count) || count < 2) throw new RangeError('the length must be a multiple of 8, and at least 16')
  const head = new DataView(all.buffer)
  for (let i = 1; i <= 6 * count; i++) {
    const step = wrap ? i : 6 * count + 1 - i
    const at = 8 * (((step - 1) % count) + 1)
    if (!wrap) head.setUint32(4, head.getUint32(4) ^ step)
    const block = new Uint8Array(native.aesBlocks('ecb', wrap, key, check, join([all.subarray(0, 8), all.subarray(at, at + 8)])))
    all.set(block.subarray(0, 8))
    all.set(block.subarray(8), at)
    if (wrap) head.setUint32(4, head.getUint32(4) ^ step)
  }
  if (!wrap && !node.timingSafeEqual(all.subarray(0, 8), check)) throw new Error('the key is wrong')
  return all.subarray(wrap ? 0 : 8)
}

/** @param {boolean} encrypt @param {Algorithm} algorithm @param {Uint8Array} input */
function aes(encrypt, { name, key, iv, counter, additionalData, tagLength = 128 }, input) {
  if (name === 'AES-KW') return keyWrap(encrypt, key.export(), input)
  const tagSize = name === 'AES-GCM' ? tagLength / 8 : 0
  const cipher = new (require('./cipher').Cipher)(encrypt, name.replace('-', `-${8 * key.symmetricKeySize}-`), key, iv ?? counter, { authTagLength: tagSize })
  if (additionalData) cipher.setAAD(additionalData)
  if (tagSize && !encrypt) {
    cipher.setAuthTag(input.subarray(-tagSize))
    input = input.subarray(0, -tagSize)
  }
  const parts = [cipher.update(input), cipher.final()]
  return join(tagSize && encrypt ? [...parts, cipher.getAuthTag()] : parts)
}

/** @param {string} usage @param {Algorithm} given @param {Key} key @param {unknown} data */
function crypt(usage, given, key, data) {
  const algorithm = prepare(given, ciphers, key, usage)
  const encrypt = usage === 'encrypt' || usage === 'wrapKey'
  try {
    if (algorithm.name !== 'RSA-OAEP') return toArrayBuffer(aes(encrypt, algorithm, bytesOf(data)))
    return toArrayBuffer((encrypt ? node.publicEncrypt : node.privateDecrypt)({ key: algorithm.key, oaepHash: algorithm.hash, oaepLabel: algorithm.label }, data))
  } catch {
    throw new DOMException('The operation failed for an operation-specific reason', 'OperationError')
  }
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const operations = {
  importKey, exportKey, generateKey,
  digest: (hash, data) => toArrayBuffer(node.createHash(hashOf(hash)).update(bytesOf(data)).digest()),
  sign: (given, key, data) => toArrayBuffer(sign(prepare(given, signers, key, 'sign'), bytesOf(data))),
  verify(given, key, signature, data) {
    const algorithm = prepare(given, signers, key, 'verify')
    if (algorithm.name !== 'HMAC') return node.verify(algorithm.hash, data, signingKey(algorithm), signature)
    const expected = sign(algorithm, bytesOf(data))
    return expected.length === signature.byteLength && node.timingSafeEqual(expected, signature)
  },
  encrypt: (given, key, data) => crypt('encrypt', given, key, data),
  decrypt: (given, key, data) => crypt('decrypt', given, key, data),
  deriveBits: (given, key, bits) => derive('deriveBits', given, key, bits),
  deriveKey(given, key, wanted, extractable, usages) {
    const sized = !['HKDF', 'PBKDF2'].includes(algorithmOf(wanted).name)
    return importKey('raw', derive('deriveKey', given, key, sized ? 8 * secretSize(wanted) : null), wanted, extractable, usages)
  },
  wrapKey(format, key, wrapper, given) {
    const exported = exportKey(format, key)
    const text = format === 'jwk' && JSON.stringify(exported)
    return crypt('wrapKey', given, wrapper, text ? text.padEnd(Math.ceil(text.length / 8) * 8) : exported)
  },
  unwrapKey(format, data, wrapper, given, wanted, extractable, usages) {
    const plain = crypt('unwrapKey', given, wrapper, data)
    return importKey(format, format === 'jwk' ? JSON.parse(native.decode(plain, 'utf8')) : plain, wanted, extractable, usages)
  },
}

const subtle = Object.fromEntries(Object.entries(operations).map(([name, operation]) => [name, withPromise(operation)]))

/** @type {{ subtle: object }} */
const crypto = Object.create(node, { subtle: { value: subtle } })

module.exports = crypto
