const native = require('./native')
const { bytesOf, output, withCallback, withPromise } = require('./bytes')
const { coded, expectType, withhold } = require('./errors')
const { Hash, hashName, hashNames } = require('./hash')
const { randomFillSync, randomUUID, randomInt } = require('./random')

/** @param {(...args: any[]) => unknown} work */
const maybeCallback = (work) => (/** @type {unknown[]} */ ...args) => (typeof args.at(-1) === 'function' ? withCallback(work) : work)(...args)

const keys = () => require('./keys')

/** @param {unknown} key */
const keyBytes = (key) => (typeof key === 'string' ? bytesOf(key) : keys().keyBytes(key))

/** @param {string} name @returns {(...args: any[]) => any} */
const signing = (name) => (...args) => Reflect.get(require('./signing'), name)(...args)

/** @param {string} type @param {object} [options] */
const generateKeyPairSync = (type, options) => keys().generateKeyPairSync(type, options)

/** @param {any[]} args */
function generateKeyPair(...args) {
  const callback = args.pop()
  withCallback(generateKeyPairSync)(...args, (/** @type {unknown} */ error, /** @type {any} */ pair) => callback(error, pair?.publicKey, pair?.privateKey))
}
Object.defineProperty(generateKeyPair, Symbol.for('nodejs.util.promisify.custom'), { value: withPromise(generateKeyPairSync) })

/** @param {unknown} key @param {string} [encoding] */
const createSecretKey = (key, encoding) => new (keys().KeyObject)('secret', bytesOf(key, encoding, 'key'))

/** @param {string} _type @param {{ length: number }} options */
const generateKeySync = (_type, { length }) => createSecretKey(randomBytes(length >> 3))

/** @param {number} size */
function randomBytes(size) {
  expectType(size, 'number', 'size')
  return output(randomFillSync(new Uint8Array(size)))
}

/** @param {unknown} password @param {unknown} salt @param {number} iterations @param {number} size @param {string} digest */
function pbkdf2Sync(password, salt, iterations, size, digest) {
  expectType(digest, 'string', 'digest')
  return output(native.pbkdf2(hashName(digest), bytesOf(password), bytesOf(salt), iterations, size))
}

/** @param {unknown} password @param {unknown} salt @param {number} size @param {Record<string, number>} [options] */
function scryptSync(password, salt, size, options = {}) {
  const { cost = 16384, blockSize = 8, parallelization = 1, N = cost, r = blockSize, p = parallelization, maxmem = 32 << 20 } = options
  if (128 * r * (N + p + 2) > maxmem) throw coded(RangeError, 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS', 'Invalid scrypt params: memory limit exceeded')
  return output(native.scrypt(bytesOf(password), bytesOf(salt), N, r, p, size))
}

/** @param {string} digest @param {unknown} secret @param {unknown} salt @param {unknown} info @param {number} size */
const hkdfSync = (digest, secret, salt, info, size) => native.hkdf(hashName(digest), keyBytes(secret), bytesOf(salt), bytesOf(info), size)

/** @param {unknown} first @param {unknown} second */
function timingSafeEqual(first, second) {
  if (typeof first === 'string' || typeof second === 'string') {
    throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The "buf1" argument must be an instance of ArrayBuffer, Buffer, TypedArray, or DataView.')
  }
  const [a, b] = [bytesOf(first), bytesOf(second)]
  if (a.length !== b.length) throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length')
  return a.reduce((difference, byte, i) => difference | (byte ^ b[i]), 0) === 0
}

/** @param {boolean} encrypt @returns {(algorithm: string, key: unknown, iv: unknown, options?: object) => object} */
const cipherMaker = (encrypt) => (algorithm, key, iv, options) => new (require('./cipher').Cipher)(encrypt, algorithm, key, iv, options)

const crypto = {
  createHash: (/** @type {string} */ algorithm) => new Hash(algorithm),
  createHmac: (/** @type {string} */ algorithm, /** @type {unknown} */ key) => new Hash(algorithm, keyBytes(key)),
  hash: (/** @type {string} */ algorithm, /** @type {unknown} */ data, encoding = 'hex') => new Hash(algorithm).update(data).digest(encoding),
  getHashes: () => [...hashNames],
  Hash, createSecretKey, generateKeySync, generateKeyPair, generateKeyPairSync,
  generateKey: withCallback(generateKeySync),
  createPrivateKey: (/** @type {unknown} */ key) => keys().asymmetricKey(key, 'private'),
  createPublicKey: (/** @type {unknown} */ key) => keys().asymmetricKey(key, 'public'),
  createSign: (/** @type {string} */ algorithm) => new (require('./signing').Sign)(algorithm),
  createVerify: (/** @type {string} */ algorithm) => new (require('./signing').Verify)(algorithm),
  sign: /** @type {(...args: any[]) => any} */ (maybeCallback(signing('sign'))),
  verify: maybeCallback(signing('verify')),
  publicEncrypt: signing('publicEncrypt'),
  privateDecrypt: signing('privateDecrypt'),
  diffieHellman: signing('diffieHellman'),
  getCurves: () => Object.values(keys().curves),
  getFips: () => 0,
  get KeyObject() {
    return keys().KeyObject
  },
  get constants() {
    return require('./constants').crypto
  },
  createCipheriv: cipherMaker(true),
  createDecipheriv: cipherMaker(false),
  getCiphers: () => [...require('./cipher').cipherNames],
  randomBytes: maybeCallback(randomBytes),
  randomInt: maybeCallback(randomInt),
  randomFill: withCallback(randomFillSync),
  getRandomValues: (/** @type {unknown} */ array) => randomFillSync(array),
  randomFillSync, randomUUID, timingSafeEqual, pbkdf2Sync, scryptSync, hkdfSync,
  pbkdf2: withCallback(pbkdf2Sync),
  scrypt: withCallback(scryptSync),
  hkdf: withCallback(hkdfSync),
  get webcrypto() {
    return require('./webcrypto')
  },
  get subtle() {
    return require('./webcrypto').subtle
  },
}
withhold(crypto, 'crypto', 'createCipher createDecipher', 'use createCipheriv and createDecipheriv')
withhold(crypto, 'crypto', 'createECDH createDiffieHellman getDiffieHellman', 'use generateKeyPair and diffieHellman')
withhold(crypto, 'crypto', 'privateEncrypt publicDecrypt', 'use sign and verify')
withhold(crypto, 'crypto', 'X509Certificate', "createPublicKey reads a certificate's key")

module.exports = crypto
