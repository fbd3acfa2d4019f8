// Puts a script's result, or what it threw, into words for whoever ran it.

/** @param {unknown} value @param {object} [options] @returns {string} */
const inspect = (value, options) => require('./inspect').inspect(value, options)

/** @param {any} value */
function describeResult(value) {
  // A script that ends by starting a timer has no result.
  if (typeof value?.hasRef === 'function') return ''
  return inspect(value, { depth: 20, maxArrayLength: null, maxStringLength: null, breakLength: 120 })
}

/** @param {any} error @param {number} causes how many more to follow @returns {string} */
function summary(error, causes) {
  if (!(error instanceof Error)) return typeof error === 'string' ? error : inspect(error)
  let text = require('./inspect-kinds').headline(error, error.constructor?.name)
  if (causes > 0 && error.cause !== undefined) text += `\n  cause: ${summary(error.cause, causes - 1)}`
  return text
}

/** @param {any} value */
function describeThrown(value) {
  if (!(value instanceof Error)) return { message: `Uncaught ${summary(value, 0)}`, stack: '' }
  return { message: summary(value, 3), stack: String(value.stack) }
}

module.exports = { describeResult, describeThrown }
