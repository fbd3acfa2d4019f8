// Reads a stream line by line. There is no terminal to ask questions on.
const EventEmitter = require('./events')
const { withhold } = require('./errors')
const { StringDecoder } = require('./string_decoder')

class Interface extends /** @type {any} */ (EventEmitter) {
  closed = false

  /** @param {any} input */
  constructor(input) {
    super()
    const decoder = new StringDecoder()
    let rest = ''
    const emit = (/** @type {string} */ line) => this.closed || this.emit('line', line.endsWith('\r') ? line.slice(0, -1) : line)
    input.on('error', (/** @type {unknown} */ error) => this.emit('error', error))
    input.on('data', (/** @type {unknown} */ chunk) => {
      const lines = (rest + decoder.write(chunk)).split('\n')
      rest = lines.pop() ?? ''
      lines.forEach(emit)
    })
    input.on('end', () => {
      if (rest) emit(rest)
      this.close()
    })
  }

  close() {
    if (this.closed) return
    this.closed = true
    this.emit('close')
  }

  [Symbol.asyncIterator]() {
    const lines = EventEmitter.on(this, 'line', { close: ['close'] })
    const next = () => lines.next().then(({ value, done }) => ({ value: value?.[0], done }))
    return require('./async-iterator').asyncIterator(next, () => this.close())
  }
}
withhold(Interface.prototype, 'readline', 'question prompt', 'nobody can answer a script; put the data in it')

module.exports = { Interface, createInterface: (/** @type {any} */ options) => new Interface(options.input ?? options) }
