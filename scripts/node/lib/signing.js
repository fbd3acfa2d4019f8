// Signatures, RSA encryption and key agreement.
const native = require('./native')
const { bytesOf, output } = require('./bytes')
const { coded, unavailable } = require('./errors')
const { Collector, hashName } = require('./hash')
const { asymmetricKey, contentOf, seed } = require('./keys')
const { crypto: constants } = require('./constants')

/** @param {string | null | undefined} algorithm @param {any} given the key and its options @param {'private' | 'public'} type @returns {[Uint8Array, string, string, number]} */
function schemeOf(algorithm, given, type) {
  const key = asymmetricKey(given, type)
  const { padding = constants.RSA_PKCS1_PADDING, saltLength = constants.RSA_PSS_SALTLEN_AUTO, dsaEncoding = '' } = given
  const kind = key.asymmetricKeyType
  if (algorithm && kind === 'ed25519') throw coded(Error, 'ERR_OSSL_INVALID_DIGEST', 'An Ed25519 key takes null for the algorithm')
  const pss = kind === 'rsa' && padding === constants.RSA_PKCS1_PSS_PADDING
  if (kind === 'rsa' && !pss && padding !== constants.RSA_PKCS1_PADDING) throw unavailable(`Signing with the padding ${padding}`, 'use PKCS1 or PSS')
  if (pss && saltLength === 0) throw unavailable('PSS with no salt', 'give a saltLength above 0')
  return [contentOf(key), hashName(algorithm ?? 'sha256'), pss ? 'pss' : dsaEncoding, saltLength === constants.RSA_PSS_SALTLEN_AUTO ? 0 : saltLength]
}

/** @param {string | null} algorithm @param {unknown} data @param {unknown} key */
function sign(algorithm, data, key) {
  const scheme = schemeOf(algorithm, key, 'private')
  return output(native.sign(...scheme, bytesOf(data), scheme[2] === 'pss' ? seed() : null))
}

/** @param {string | null} algorithm @param {unknown} data @param {unknown} key @param {unknown} signature */
const verify = (algorithm, data, key, signature) => native.verify(...schemeOf(algorithm, key, 'public'), bytesOf(data), bytesOf(signature, undefined, 'signature'))

class Sign extends Collector {
  /** @param {unknown} key @param {string} [encoding] */
  sign(key, encoding) {
    return output(sign(this._algorithm, this._takeAll(), key), encoding)
  }
}

class Verify extends Collector {
  /** @param {unknown} key @param {unknown} signature @param {string} [encoding] */
  verify(key, signature, encoding) {
    return verify(this._algorithm, this._takeAll(), key, bytesOf(signature, encoding, 'signature'))
  }
}

/** @param {any} given @param {'private' | 'public'} type @returns {[Uint8Array, string, Uint8Array]} */
function paddingOf(given, type) {
  const { padding = constants.RSA_PKCS1_OAEP_PADDING, oaepHash = 'sha1', oaepLabel = '' } = given
  const oaep = padding === constants.RSA_PKCS1_OAEP_PADDING
  if (!oaep && (type === 'private' || padding !== constants.RSA_PKCS1_PADDING)) throw unavailable(`The padding ${padding} for this operation`, 'use RSA_PKCS1_OAEP_PADDING')
  return [contentOf(asymmetricKey(given, type)), oaep ? hashName(oaepHash) : '', bytesOf(oaepLabel)]
}

/** @param {unknown} key @param {unknown} data */
const publicEncrypt = (key, data) => output(native.rsaEncrypt(...paddingOf(key, 'public'), bytesOf(data), seed()))

/** @param {unknown} key @param {unknown} data */
const privateDecrypt = (key, data) => output(native.rsaDecrypt(...paddingOf(key, 'private'), bytesOf(data)))

/** @param {{ privateKey: unknown, publicKey: unknown }} keys */
const diffieHellman = ({ privateKey, publicKey }) =>
  output(native.sharedSecret(contentOf(asymmetricKey(privateKey, 'private')), contentOf(asymmetricKey(publicKey, 'public'))))

module.exports = { sign, verify, Sign, Verify, publicEncrypt, privateDecrypt, diffieHellman }
