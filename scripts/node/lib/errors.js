// The errors that Node's modules throw.

/** @param {ErrorConstructor} type @param {string} code @param {string} message */
const coded = (type, code, message) => Object.assign(new type(message), { code })

/** @param {any} value */
function received(value) {
  if (value === null || value === undefined) return `Received ${value}`
  if (typeof value === 'function') return `Received function ${value.name}`
  if (typeof value === 'object') return `Received an instance of ${value.constructor?.name ?? 'Object'}`
  const shown = typeof value === 'string' && value.length > 28 ? value.slice(0, 25) + '...' : value
  return `Received type ${typeof value} (${require('./inspect').inspect(shown)})`
}

/** @param {string} name @param {string} expected such as "of type string" @param {unknown} value */
const wrongType = (name, expected, value) =>
  coded(TypeError, 'ERR_INVALID_ARG_TYPE', `The ${name.endsWith(' argument') ? name : `"${name}" argument`} must be ${expected}. ${received(value)}`)

/** @param {string} name @param {string} range @param {unknown} value */
const outOfRange = (name, range, value) =>
  coded(RangeError, 'ERR_OUT_OF_RANGE', `The value of "${name}" is out of range. It must be ${range}. Received ${value}`)

/** @param {unknown} value @param {string} type @param {string} name */
function expectType(value, type, name) {
  if (typeof value !== type) throw wrongType(name, `of type ${type}`, value)
}

/** @param {string} what @param {string} workaround */
const unavailable = (what, workaround) => coded(Error, 'ERR_NOT_AVAILABLE', `${what} is not available in this sandbox: ${workaround}`)

/**
 * Gives a module functions that say why they cannot be used.
 * @param {object} exports @param {string} moduleName @param {string} names separated by spaces @param {string} workaround
 */
function withhold(exports, moduleName, names, workaround) {
  for (const name of names.split(' ')) {
    const value = function () {
      throw unavailable(`${moduleName}.${name}`, workaround)
    }
    Object.defineProperty(exports, name, { value, writable: true, configurable: true })
  }
}

/**
 * Refuses the options that would otherwise be ignored.
 * @param {any} options @param {string} owner @param {string} names separated by spaces
 */
function refuseOptions(options, owner, names) {
  const name = names.split(' ').find((name) => options?.[name])
  if (name) throw unavailable(`The option "${name}" of ${owner}`, 'leave it out')
}

/** @type {Record<string, number>} */
const legacyCodes = { InvalidCharacterError: 5, NotSupportedError: 9, SyntaxError: 12, InvalidAccessError: 15, AbortError: 20, QuotaExceededError: 22, TimeoutError: 23, DataCloneError: 25 }

class DOMException extends Error {
  constructor(message = '', name = 'Error') {
    super(message)
    Object.defineProperties(this, { name: { value: name }, code: { value: legacyCodes[name] ?? 0 } })
  }
}

/** @param {{ reason: unknown }} signal */
const abortError = (signal) =>
  Object.assign(new Error('The operation was aborted', { cause: signal.reason }), { code: 'ABORT_ERR', name: 'AbortError' })

module.exports = { coded, wrongType, outOfRange, expectType, unavailable, withhold, refuseOptions, DOMException, abortError }
