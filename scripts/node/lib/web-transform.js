// The web's TransformStream, and those for text and compression.
const { bytesOf } = require('./bytes')
const { deferred } = require('./web-queue')
const { tagTypes } = require('./inherit')
const { ReadableStream } = require('./web-readable')
const { WritableStream } = require('./web-writable')

/** @typedef {import('./web-queue').Strategy} Strategy */
/** @typedef {{ enqueue(chunk: unknown): void }} Controller */

class TransformStream {
  #readable
  #writable

  /** @param {any} [transformer] @param {Strategy} [writableStrategy] @param {Strategy} [readableStrategy] */
  constructor(transformer = {}, writableStrategy, readableStrategy) {
    /** @type {any} */
    let input
    /** @type {any} */
    let output
    /** @type {ReturnType<typeof deferred> | undefined} until the readable side wants more */
    let sated = deferred()
    let ended = false
    const started = deferred()
    function wanted() {
      sated?.resolve()
      sated = undefined
    }
    /** @param {unknown} reason */
    function stopInput(reason) {
      ended = true
      input.error(reason)
      wanted()
    }
    const controller = {
      get desiredSize() {
        return output.desiredSize
      },
      /** @param {unknown} chunk */
      enqueue(chunk) {
        sated ??= deferred()
        output.enqueue(chunk) // which pulls at once if there is room
      },
      /** @param {unknown} reason */
      error(reason) {
        output.error(reason)
        stopInput(reason)
      },
      terminate() {
        if (!ended) output.close()
        stopInput(new TypeError('TransformStream has been terminated'))
      },
    }
    /** @param {() => unknown} work */
    async function failingBothSides(work) {
      try {
        await work()
      } catch (error) {
        controller.error(error)
        throw error
      }
    }
    this.#writable = new WritableStream({
      start: (/** @type {unknown} */ given) => ((input = given), started.promise),
      write: (/** @type {unknown} */ chunk) => failingBothSides(async () => {
        await sated?.promise
        await (transformer.transform ? transformer.transform(chunk, controller) : controller.enqueue(chunk))
      }),
      close: () => failingBothSides(async () => {
        await transformer.flush?.(controller)
        if (!ended) output.close()
      }),
      abort: (/** @type {unknown} */ reason) => (output.error(reason), transformer.cancel?.(reason)),
    }, writableStrategy)
    this.#readable = new ReadableStream({
      start: (/** @type {unknown} */ given) => ((output = given), started.promise),
      pull: wanted,
      cancel: (/** @type {unknown} */ reason) => (stopInput(reason), transformer.cancel?.(reason)),
    }, { highWaterMark: readableStrategy?.highWaterMark ?? 0, size: readableStrategy?.size })
    started.resolve(transformer.start?.(controller))
  }

  get readable() {
    return this.#readable
  }

  get writable() {
    return this.#writable
  }
}

/** Makes a transformer from a function that gets no chunk at the end. Empty results are left out. @param {(chunk: any, last: boolean) => ArrayLike<unknown>} convert */
function converting(convert) {
  /** @param {unknown} chunk @param {Controller} controller */
  function transform(chunk, controller, last = false) {
    const result = convert(chunk, last)
    if (result.length > 0) controller.enqueue(result)
  }
  return { transform, flush: (/** @type {Controller} */ controller) => transform(undefined, controller, true) }
}

class TextEncoderStream extends TransformStream {
  encoding = 'utf-8'

  constructor() {
    let held = '' // the first half of a surrogate pair
    super(converting((chunk, last) => {
      const text = last ? held : held + chunk
      held = !last && (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.slice(-1) : ''
      return bytesOf(text.slice(0, text.length - held.length))
    }))
  }
}

class TextDecoderStream extends TransformStream {
  /** @param {string} [label] @param {object} [options] */
  constructor(label, options) {
    const decoder = new (require('./text').TextDecoder)(label, options)
    super(converting((chunk, last) => decoder.decode(chunk, { stream: !last })))
    Object.assign(this, { encoding: decoder.encoding, fatal: decoder.fatal, ignoreBOM: decoder.ignoreBOM })
  }
}

/** @param {string} format @param {boolean} packs */
function zlibTransformer(format, packs) {
  const name = new Map([['gzip', 'gzip'], ['deflate', 'zlib'], ['deflate-raw', 'raw']]).get(format)
  if (!name) throw require('./errors').coded(TypeError, 'ERR_INVALID_ARG_VALUE', `The argument 'format' is invalid. Received '${format}'`)
  const { Codec, constants } = require('./zlib-codec')
  const codec = new Codec(name, packs, {})
  return converting((chunk, last) => codec.process(bytesOf(chunk ?? ''), last ? constants.Z_FINISH : constants.Z_NO_FLUSH))
}

class CompressionStream extends TransformStream {
  /** @param {string} format */
  constructor(format) {
    super(zlibTransformer(format, true))
  }
}

class DecompressionStream extends TransformStream {
  /** @param {string} format */
  constructor(format) {
    super(zlibTransformer(format, false))
  }
}

const types = { TransformStream, TextEncoderStream, TextDecoderStream, CompressionStream, DecompressionStream }
tagTypes(...Object.values(types))

module.exports = types
