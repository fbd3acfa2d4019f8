const { CountQueuingStrategy, ByteLengthQueuingStrategy } = require('./web-queue')
const { ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController } = require('./web-readable')

module.exports = {
  ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController, CountQueuingStrategy, ByteLengthQueuingStrategy,
  ...require('./web-writable'),
  ...require('./web-transform'),
}
