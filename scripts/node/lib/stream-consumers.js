const { Blob, partBytes } = require('./blob')
const { output } = require('./bytes')
const { TextDecoder } = require('./text')

/** @param {AsyncIterable<unknown>} stream */
async function blob(stream) {
  const chunks = []
  for await (const chunk of stream) chunks.push(chunk)
  return new Blob(chunks)
}

/** @param {AsyncIterable<unknown>} stream */
const buffer = async (stream) => output(partBytes(await blob(stream)))
/** @param {AsyncIterable<unknown>} stream */
const text = async (stream) => new TextDecoder().decode(await buffer(stream))

module.exports = {
  blob, buffer, text,
  arrayBuffer: async (/** @type {AsyncIterable<unknown>} */ stream) => (await blob(stream)).arrayBuffer(),
  json: async (/** @type {AsyncIterable<unknown>} */ stream) => JSON.parse(await text(stream)),
}
