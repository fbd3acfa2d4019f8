const { Stream } = require('./stream-core')
const { coded } = require('./errors')

class Readable extends Stream {
  constructor(options = {}) {
    super(options, true, false)
  }

  /** @param {any} source @param {object} [options] */
  static from(source, options) {
    const items = typeof source === 'string' || source instanceof Uint8Array ? [source].values() : (source[Symbol.asyncIterator] ?? source[Symbol.iterator]).call(source)
    /** @type {Readable} */
    const stream = new Readable({
      objectMode: true,
      ...options,
      async read() {
        try {
          const { value, done } = await items.next()
          stream.push(done ? null : await value)
        } catch (error) {
          stream.destroy(error)
        }
      },
    })
    return stream
  }
}

class Writable extends Stream {
  constructor(options = {}) {
    super(options, false, true)
  }
}

class Duplex extends Stream {
  constructor(options = {}) {
    super(options, true, true)
  }
}

class Transform extends Duplex {}
class PassThrough extends Transform {}

/** @param {InstanceType<typeof Stream>} stream @returns {Promise<void>} */
const finished = (stream) =>
  new Promise((resolve, reject) => {
    const settle = () =>
      stream.errored ? reject(stream.errored) : stream.readableEnded || stream.writableFinished ? resolve() : reject(coded(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close'))
    stream.on('error', reject).once('close', settle)
    if (stream.destroyed) settle()
  })

/** Each stage is a stream, an iterable, or a function from the stage before. @param {any[]} stages */
async function pipeline(...stages) {
  const all = stages.flat()
  /** @type {Promise<unknown>[]} */
  const ends = []
  let source = typeof all[0] === 'function' ? all[0]() : all[0]
  for (const stage of all.slice(1)) {
    if (typeof stage === 'function') {
      source = stage(source)
      continue
    }
    const from = source instanceof Stream ? source : Readable.from(source)
    ends.push(finished(from))
    source = from.pipe(stage)
  }
  ends.push(source instanceof Stream ? finished(source.readable ? source.resume() : source) : source)
  try {
    return (await Promise.all(ends)).at(-1)
  } catch (error) {
    for (const stage of all) if (stage instanceof Stream) stage.destroy()
    throw error
  }
}

/** @param {(...args: any[]) => Promise<unknown>} work */
function withCallback(work) {
  const reporting = (/** @type {any[]} */ ...args) => {
    const callback = args.pop()
    work(...args).then(() => callback(), callback)
    return args.at(-1)
  }
  return Object.assign(reporting, { [Symbol.for('nodejs.util.promisify.custom')]: work })
}

/** A Transform that converts all of its input at the end. @param {(whole: Uint8Array) => unknown} convert */
function wholeTransform(convert) {
  /** @type {Uint8Array[]} */
  const parts = []
  return new Transform({
    transform: (/** @type {Uint8Array} */ chunk, /** @type {string} */ _, /** @type {Function} */ done) => parts.push(chunk) && done(),
    flush: (/** @type {Function} */ done) => done(null, convert(require('./bytes').join(parts))),
  })
}

const streams = { Stream, Readable, Writable, Duplex, Transform, PassThrough, pipeline: withCallback(pipeline), finished: withCallback(finished), promises: { pipeline, finished } }

module.exports = Object.defineProperty(streams, 'wholeTransform', { value: wholeTransform })
