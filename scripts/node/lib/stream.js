// The module is the class Stream itself, with the rest as its properties.
const { Stream, addAbortSignal, getDefaultHighWaterMark, setDefaultHighWaterMark } = require('./stream-base')

Object.assign(Stream, require('./stream-duplex'), require('./stream-pipeline'), {
  Stream, addAbortSignal, getDefaultHighWaterMark, setDefaultHighWaterMark,
  Readable: require('./stream-readable').Readable,
  Writable: require('./stream-writable').Writable,
  isReadable: (/** @type {any} */ stream) => stream?.readable === true,
  isErrored: (/** @type {any} */ stream) => Boolean(stream?.errored),
  isDisturbed: (/** @type {any} */ stream) => Boolean(stream?.readableDidRead || stream?.readableAborted),
})
require('./errors').withhold(Stream, 'stream', 'compose', 'use pipeline')

module.exports = /** @type {any} */ (Stream)
