// stream.finished and stream.pipeline.
const { coded, expectType, wrongType, abortError } = require('./errors')
const { nextTick, listen } = require('./stream-base')
const { Readable } = require('./stream-readable')

/** @typedef {import('./stream-base').Done} Done */

/** @param {any} value */
const isStream = (value) => typeof value?.on === 'function' && (typeof value.pipe === 'function' || typeof value.write === 'function')

/** @param {any} stream */
const hasReadableSide = (stream) => typeof stream.pipe === 'function' && (stream._readableState ? stream._readableState.readable !== false : !stream._writableState && stream.readable !== false)

/** @param {any} stream */
const hasWritableSide = (stream) => typeof stream.write === 'function' && (stream._writableState ? stream._writableState.writable !== false : !stream._readableState)

/**
 * Calls back once: when the sides in question are done, or with the reason why they never will be.
 * @param {any} stream @param {any} options @param {Done} [callback] @returns {() => void} removes its listeners
 */
function finished(stream, options, callback) {
  if (typeof options === 'function') [options, callback] = [{}, options]
  expectType(callback, 'function', 'callback')
  if (!isStream(stream)) throw wrongType('stream', 'an instance of Stream', stream)
  const [reader, writer] = [stream._readableState, stream._writableState]
  const sides = { readable: options?.readable ?? hasReadableSide(stream), writable: options?.writable ?? hasWritableSide(stream) }
  const open = { readable: sides.readable && !reader?.endEmitted, writable: sides.writable && !writer?.finished }
  const state = writer ?? reader
  const willClose = state?.autoDestroy && state.emitClose && state.closed === false && sides.readable === hasReadableSide(stream) && sides.writable === hasWritableSide(stream)
  /** @type {Done} */
  const report = (error) => {
    const call = callback
    callback = undefined
    options?.signal?.removeEventListener('abort', aborted)
    call?.apply(stream, error ? [error] : [])
  }
  const sideDone = (/** @type {'readable' | 'writable'} */ side) => () => {
    open[side] = false
    if (!open.readable && !open.writable && (!willClose || stream.destroyed)) report()
  }
  function closed() {
    const cut = (open.readable && !(reader?.ended && reader.length === 0)) || (open.writable && !(writer?.ended && writer.length === 0 && writer.prefinished))
    report(state?.errored ?? (cut ? coded(Error, 'ERR_STREAM_PREMATURE_CLOSE', 'Premature close') : undefined))
  }
  const aborted = () => report(abortError(options.signal))
  const detach = listen([[stream, 'end', sideDone('readable')], [stream, 'finish', sideDone('writable')], [stream, 'close', closed], [stream, 'error', report]])
  if (state?.closed || (!willClose && (state?.errorEmitted || (!open.readable && !open.writable)))) nextTick(closed)
  if (options?.signal?.aborted) nextTick(aborted)
  options?.signal?.addEventListener('abort', aborted)
  return () => {
    callback = undefined
    detach()
  }
}

/** A web stream among the stages becomes one of Node's, or a function. @param {any} stage */
function adapted(stage) {
  if (stage?.getWriter) return require('./stream-writable').Writable.fromWeb(stage, { objectMode: true })
  if (!stage?.readable?.getReader) return stage
  return (/** @type {unknown} */ source) => require('./web-readable').ReadableStream.from(source).pipeThrough(stage)
}

/**
 * Each stage is a stream, an iterable, or a function of the stage before. If one fails, all are destroyed.
 * @param {any[]} stages @param {Done} callback @param {{ signal?: any, end?: boolean }} [options]
 */
function runPipeline(stages, callback, options) {
  if (stages.length < 2) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "streams" argument must be specified')
  const controller = new (require('./event-target').AbortController)()
  /** @type {Set<any>} the streams that are not yet done */
  const running = new Set()
  /** @type {any} */
  let failure
  /** @type {unknown} */
  let result
  let pending = 0
  /** @param {any} error */
  function stop(error) {
    if (!failure || failure.code === 'ERR_STREAM_PREMATURE_CLOSE') failure = error
    for (const stream of running) if (!stream._isStdio) stream.destroy?.(failure)
    controller.abort()
  }
  /** @type {Done} */
  function stageDone(error) {
    if (error) stop(error)
    if (--pending > 0) return
    options?.signal?.removeEventListener('abort', aborted)
    nextTick(callback, failure, result)
  }
  /** @param {any} stream @param {boolean} readable @param {boolean} writable */
  function watch(stream, readable, writable) {
    pending++
    running.add(stream)
    finished(stream, { readable, writable }, (error) => {
      if (!error) running.delete(stream)
      stageDone(error)
    })
    return stream
  }
  const aborted = () => stop(abortError(options?.signal))
  /** @type {any} */
  let source
  stages.map(adapted).forEach((stage, i) => {
    const last = i === stages.length - 1
    if (typeof stage === 'function') {
      const given = { signal: controller.signal }
      source = i === 0 ? stage(given) : stage(source, given)
      if (!last) return
      pending++
      const outcome = source?.[Symbol.asyncIterator] ? Readable.from(source).forEach(() => {}) : source
      Promise.resolve(outcome).then((value) => stageDone(void (result = value)), stageDone)
    } else if (i === 0) {
      source = isStream(stage) ? watch(stage, true, false) : stage
    } else {
      const ends = !stage._isStdio && !(last && options?.end === false)
      const from = isStream(source) ? source : watch(Readable.from(source), true, false)
      if (ends) watch(stage, !last, true)
      else stage.on('error', stop)
      from.pipe(stage, { end: ends })
      source = stage
    }
  })
  if (options?.signal?.aborted) aborted()
  options?.signal?.addEventListener('abort', aborted)
  return source
}

/** @param {any[]} args */
const stagesOf = (args) => (args.length === 1 && Array.isArray(args[0]) ? args[0] : args)

/** @param {any[]} args the stages, and a callback */
function pipeline(...args) {
  const callback = args.pop()
  expectType(callback, 'function', 'streams[stream.length - 1]')
  return runPipeline(stagesOf(args), callback)
}

/** @param {(done: Done) => void} work */
const promised = (work) => new Promise((resolve, reject) => work((error, value) => (error ? reject(error) : resolve(value))))

const promises = {
  /** @param {unknown} stream @param {object} [options] */
  finished: (stream, options = {}) => promised((done) => {
    const detach = finished(stream, options, (error) => done(error, void (Object(options).cleanup && detach())))
  }),
  /** @param {any[]} args the stages, and perhaps options */
  pipeline(...args) {
    const last = args.at(-1)
    const hasOptions = typeof last === 'object' && !isStream(last) && !last.getWriter && !last.readable && !last[Symbol.iterator] && !last[Symbol.asyncIterator]
    const options = hasOptions ? args.pop() : undefined
    return promised((done) => runPipeline(stagesOf(args), done, options))
  },
}

const promisified = Symbol.for('nodejs.util.promisify.custom')
Object.defineProperty(finished, promisified, { value: promises.finished })
Object.defineProperty(pipeline, promisified, { value: promises.pipeline })

module.exports = { finished, pipeline, promises }
