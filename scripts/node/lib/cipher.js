// AES.
const native = require('./native')
const { bytesOf, join, output } = require('./bytes')
const { coded, unavailable } = require('./errors')
const { LazyTransform } = require('./hash')
const { keyBytes } = require('./keys')

const blockSize = 16
const modes = ['cbc', 'cfb', 'ctr', 'ecb', 'gcm', 'ofb']
const cipherNames = [128, 192, 256].flatMap((bits) => modes.map((mode) => `aes-${bits}-${mode}`))

/** @param {string} code @param {string} number @param {string} reason */
const opensslError = (code, number, reason) => coded(Error, code, `error:${number}:Provider routines::${reason}`)

class Cipher extends LazyTransform {
  #encrypt
  #mode
  #key
  #iv
  #tagLength
  /** @type {object | undefined} for the modes that need no whole blocks */
  #stream
  #padded = true
  #ended = false
  /** @type {Uint8Array} */
  #held = new Uint8Array(0)
  /** @type {Uint8Array[]} GCM's tag covers these */
  #plain = []
  /** @type {Uint8Array[]} */
  #additional = []
  /** @type {Uint8Array | undefined} */
  #tag
  /** @type {InstanceType<typeof import('./string_decoder').StringDecoder> | undefined} */
  #decoder

  /** @param {boolean} encrypt @param {string} algorithm @param {unknown} key @param {unknown} iv @param {{ authTagLength?: number }} [options] */
  constructor(encrypt, algorithm, key, iv, options) {
    super()
    const name = algorithm.toLowerCase().replace(/^aes(\d+)$/, 'aes-$1-cbc')
    if (!cipherNames.includes(name)) throw unavailable(`The cipher ${algorithm}`, `use AES in one of the modes ${modes.join(', ')}`)
    const [, bits, mode] = name.split('-')
    this.#encrypt = encrypt
    this.#mode = mode
    this.#key = keyBytes(key)
    this.#iv = new Uint8Array(bytesOf(iv ?? '', undefined, 'iv'))
    this.#tagLength = options?.authTagLength ?? blockSize
    if (mode === 'gcm' ? this.#iv.length === 0 : this.#iv.length !== (mode === 'ecb' ? 0 : blockSize)) {
      throw coded(TypeError, 'ERR_CRYPTO_INVALID_IV', 'Invalid initialization vector')
    }
    if (this.#key.length * 8 !== Number(bits)) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length')
    if (mode !== 'cbc' && mode !== 'ecb') this.#stream = native.aesStream(mode, encrypt, this.#key, this.#iv)
  }

  /** @param {unknown} data @param {string} [inputEncoding] @param {string} [outputEncoding] */
  update(data, inputEncoding, outputEncoding) {
    if (this.#ended) throw new Error('Unsupported state')
    const input = bytesOf(data, inputEncoding)
    if (this.#stream) {
      const result = new Uint8Array(native.aesUpdate(this.#stream, input))
      if (this.#mode === 'gcm') this.#plain.push(new Uint8Array(this.#encrypt ? input : result))
      return this.#emit(result, outputEncoding)
    }
    const all = join([this.#held, input])
    // The last block holds the padding, so decryption keeps one back.
    const kept = all.length % blockSize || (this.#padded && !this.#encrypt ? Math.min(blockSize, all.length) : 0)
    this.#held = all.subarray(all.length - kept)
    return this.#emit(this.#blocks(all.subarray(0, all.length - kept)), outputEncoding)
  }

  /** @param {string} [outputEncoding] */
  final(outputEncoding) {
    if (this.#ended) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'Invalid state')
    this.#ended = true
    if (this.#mode === 'gcm') this.#authenticate()
    return this.#emit(this.#stream ? new Uint8Array(0) : this.#lastBlock(), outputEncoding)
  }

  /** @param {Uint8Array} input */
  #blocks(input) {
    const result = new Uint8Array(native.aesBlocks(this.#mode, this.#encrypt, this.#key, this.#iv, input))
    if (input.length > 0) this.#iv = new Uint8Array((this.#encrypt ? result : input).subarray(-blockSize))
    return result
  }

  #lastBlock() {
    const held = this.#held
    if (this.#padded && this.#encrypt) return this.#blocks(join([held], blockSize).fill(blockSize - held.length, held.length))
    if (held.length !== (this.#padded ? blockSize : 0)) {
      throw opensslError('ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH', '1C80006B', 'wrong final block length')
    }
    if (!this.#padded) return held
    const block = this.#blocks(held)
    const padding = block[blockSize - 1]
    if (padding < 1 || padding > blockSize || block.subarray(-padding).some((byte) => byte !== padding)) {
      throw opensslError('ERR_OSSL_BAD_DECRYPT', '1C800064', 'bad decrypt')
    }
    return block.subarray(0, -padding)
  }

  #authenticate() {
    const tag = new Uint8Array(native.aesSeal(this.#key, this.#iv, join(this.#plain), join(this.#additional))).slice(-blockSize)
    if (this.#encrypt) this.#tag = tag.subarray(0, this.#tagLength)
    else if (!this.#tag || native.compare(this.#tag, tag.subarray(0, this.#tag.length)) !== 0) {
      throw new Error('Unsupported state or unable to authenticate data')
    }
  }

  /** @param {Uint8Array} bytes @param {string} [encoding] */
  #emit(bytes, encoding) {
    if (!encoding || encoding === 'buffer') return output(bytes)
    this.#decoder ??= new (require('./string_decoder').StringDecoder)(encoding)
    return this.#ended ? this.#decoder.end(bytes) : this.#decoder.write(bytes)
  }

  /** @param {unknown} chunk @param {string} _ @param {Function} done */
  _transform(chunk, _, done) {
    done(null, this.update(chunk))
  }

  /** @param {Function} done */
  _flush(done) {
    done(null, this.final())
  }

  setAutoPadding(padded = true) {
    this.#padded = padded
    return this
  }

  /** @param {unknown} data @param {{ encoding?: string }} [options] */
  setAAD(data, options) {
    this.#additional.push(new Uint8Array(bytesOf(data, options?.encoding)))
    return this
  }

  /** @param {unknown} tag @param {string} [encoding] */
  setAuthTag(tag, encoding) {
    const bytes = new Uint8Array(bytesOf(tag, encoding, 'buffer'))
    if (![4, 8, 12, 13, 14, 15, 16].includes(bytes.length) || (this.#tagLength !== blockSize && bytes.length !== this.#tagLength)) {
      throw coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${bytes.length}`)
    }
    this.#tag = bytes
    return this
  }

  getAuthTag() {
    if (!this.#tag || !this.#encrypt) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'Invalid state for operation getAuthTag')
    return output(this.#tag)
  }
}

module.exports = { Cipher, cipherNames }
