// Between streams and async iterators.
const { asyncIterator, end } = require('./async-iterator')
const { coded, expectType, wrongType, abortError, refuseOptions } = require('./errors')
const { finished } = require('./stream-pipeline')
const { Readable } = require('./stream-readable')

/** @param {any} stream @param {{ destroyOnReturn?: boolean }} [options] */
function iterate(stream, options) {
  /** @type {unknown} null once the stream has ended well */
  let outcome
  let wake = () => {}
  const readable = () => wake()
  stream.on('readable', readable)
  const detach = finished(stream, { writable: false }, (/** @type {unknown} */ error) => {
    outcome = error ?? null
    wake()
  })
  async function next() {
    for (;;) {
      const value = stream.destroyed ? null : stream.read()
      if (value !== null) return { value, done: false }
      if (outcome) throw outcome
      if (outcome === null) return end
      await new Promise((resolve) => (wake = () => resolve(undefined)))
    }
  }
  return asyncIterator(next, () => {
    if ((outcome || options?.destroyOnReturn !== false) && (outcome === undefined || stream._readableState.autoDestroy)) return stream.destroy()
    stream.off('readable', readable)
    detach()
  })
}

/** Readable.from. @param {any} source @param {object} [options] */
function from(source, options) {
  if (typeof source === 'string' || require('./buffer').Buffer.isBuffer(source)) source = [source]
  const waits = Boolean(source?.[Symbol.asyncIterator])
  if (!waits && !source?.[Symbol.iterator]) throw wrongType('iterable', 'an instance of Iterable', source)
  const items = source[waits ? Symbol.asyncIterator : Symbol.iterator]()
  let reading = false
  async function read() {
    for (reading = true; reading; ) {
      const { value, done } = waits ? await items.next() : items.next()
      if (done) return stream.push(null)
      const chunk = typeof value?.then === 'function' ? await value : value
      if (chunk === null) throw coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream')
      reading = stream.push(chunk)
    }
  }
  const stream = new Readable({
    objectMode: true,
    highWaterMark: 1,
    ...options,
    read: () => reading || read().catch((error) => stream.destroy(error)),
    destroy(/** @type {unknown} */ error, /** @type {Function} */ done) {
      const close = async () => (error && items.throw ? items.throw(error) : items.return?.())
      close().then(() => done(error), (failure) => done(failure ?? error))
    },
  })
  return stream
}

/** @typedef {(chunk: any, options: object) => any} Visit */

/** Calls visit on each chunk until it returns true. @param {any} stream @param {Visit} visit @param {any} options */
async function until(stream, visit, options) {
  refuseOptions({ concurrency: options?.concurrency > 1 }, "a stream's method", 'concurrency')
  for await (const chunk of stream) {
    if (options?.signal?.aborted) throw abortError(options.signal)
    if (await visit(chunk, { signal: options?.signal })) return { chunk }
  }
}

/** Makes a stream of what expand gives for each chunk. @param {any} stream @param {Visit} expand @param {any} [options] @param {() => boolean} [enough] */
function expanded(stream, expand, options, enough) {
  refuseOptions({ concurrency: options?.concurrency > 1 }, "a stream's method", 'concurrency')
  const chunks = iterate(stream)
  /** @type {any} */
  let items
  async function next() {
    for (;;) {
      const item = await items?.next()
      if (item && !item.done) return item
      /** @type {any} */
      const chunk = enough?.() ? end : await chunks.next()
      if (chunk.done) return end
      const list = await expand(chunk.value, { signal: options?.signal })
      items = (list[Symbol.asyncIterator] ?? list[Symbol.iterator]).call(list)
    }
  }
  return from(asyncIterator(next, chunks.return), { signal: options?.signal })
}

/** @param {Visit} visit */
function checked(visit) {
  expectType(visit, 'function', 'fn')
  return visit
}

/** @type {Record<string, (stream: any, ...args: any[]) => unknown>} */
const operators = {
  flatMap: (stream, visit, options) => expanded(stream, checked(visit), options),
  map: (stream, visit, options) => checked(visit) && expanded(stream, async (chunk, given) => [await visit(chunk, given)], options),
  filter: (stream, visit, options) => checked(visit) && expanded(stream, async (chunk, given) => ((await visit(chunk, given)) ? [chunk] : []), options),
  drop: (stream, count, options) => expanded(stream, (chunk) => (count-- > 0 ? [] : [chunk]), options),
  take: (stream, count, options) => expanded(stream, (chunk) => [chunk], options, () => !(count-- > 0)),
  find: async (stream, visit, options) => (await until(stream, checked(visit), options))?.chunk,
  some: async (stream, visit, options) => Boolean(await until(stream, checked(visit), options)),
  every: async (stream, visit, options) => checked(visit) && !(await until(stream, async (chunk, given) => !(await visit(chunk, given)), options)),
  forEach: async (stream, visit, options) => checked(visit) && until(stream, async (chunk, given) => void (await visit(chunk, given)), options),
  async toArray(stream, options) {
    /** @type {unknown[]} */
    const chunks = []
    await until(stream, (chunk) => void chunks.push(chunk), options)
    return chunks
  },
  async reduce(stream, combine, ...rest) {
    checked(combine)
    const total = rest.slice(0, 1)
    await until(stream, async (chunk, given) => void (total[0] = total.length > 0 ? await combine(total[0], chunk, given) : chunk), rest[1])
    if (total.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'Reduce of an empty stream requires an initial value')
    return total[0]
  },
}

module.exports = { iterate, from, operators }
