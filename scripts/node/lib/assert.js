const { deepEqual, looselyEqual } = require('./deep-equal')

/** @typedef {string | Error | undefined} Message */

class AssertionError extends Error {
  /** @param {{ message?: string, actual?: unknown, expected?: unknown, operator?: string, generated?: string }} details */
  constructor({ message, actual, expected, operator = 'fail', generated }) {
    super(message ?? generated ?? require('./assert-message').messageFor(actual, expected, operator))
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true })
    Object.assign(this, { generatedMessage: message === undefined, code: 'ERR_ASSERTION', actual, expected, operator })
  }
}

/** @param {Message} message @param {ConstructorParameters<typeof AssertionError>[0]} details @returns {never} */
function fail(message, details) {
  throw message instanceof Error ? message : new AssertionError({ message, ...details })
}

/** @param {string} operator @param {(actual: any, expected: any) => boolean} holds */
const comparison = (operator, holds) => (/** @type {unknown} */ actual, /** @type {unknown} */ expected, /** @type {Message} */ message) => {
  if (!holds(actual, expected)) fail(message, { actual, expected, operator })
}

/** @param {any} error @param {any} expected a class, a test, a pattern, or the properties to have @returns {string} why it is not as expected */
function mismatch(error, expected) {
  if (expected instanceof RegExp) return expected.test(String(error)) ? '' : require('./assert-message').messageFor(String(error), expected, 'match')
  if (typeof expected === 'function') {
    if (expected.prototype && error instanceof expected) return ''
    if (expected === Error || expected.prototype instanceof Error) {
      return `The error is expected to be an instance of "${expected.name}". Received "${error?.constructor?.name}"\n\nError message:\n\n${error?.message}`
    }
    return expected(error) === true ? '' : `The validation function is expected to return "true".\n\nCaught error:\n\n${error}`
  }
  const keys = [...Object.keys(expected ?? {}), ...(expected instanceof Error ? ['name', 'message'] : [])]
  const matches = (/** @type {string} */ key) =>
    expected[key] instanceof RegExp && typeof error?.[key] === 'string' ? expected[key].test(error[key]) : deepEqual(error?.[key], expected[key], true)
  const pick = (/** @type {any} */ from) => Object.fromEntries(keys.map((key) => [key, from?.[key]]))
  return keys.every(matches) ? '' : require('./assert-message').messageFor(pick(error), pick(expected), 'deepStrictEqual')
}

/** @typedef {{ error: any } | undefined} Outcome */

/** @param {string} operator @param {string} noun @param {Outcome} outcome @param {any} expected @param {Message} message */
function expectFailure(operator, noun, outcome, expected, message) {
  if (typeof expected === 'string') [expected, message] = [undefined, expected]
  if (!outcome) {
    fail(`Missing expected ${noun}${expected?.name ? ` (${expected.name})` : ''}${message ? `: ${message}` : '.'}`, { expected, operator })
  }
  const generated = mismatch(outcome.error, expected)
  if (generated) fail(message, { actual: outcome.error, expected, operator, generated })
}

/** @param {string} operator @param {string} noun @param {Outcome} outcome @param {any} expected @param {Message} message */
function expectSuccess(operator, noun, outcome, expected, message) {
  if (typeof expected === 'string') [expected, message] = [undefined, expected]
  if (!outcome) return
  if (mismatch(outcome.error, expected)) throw outcome.error
  fail(`Got unwanted ${noun}${message ? `: ${message}` : '.'}\nActual message: "${outcome.error?.message}"`, { actual: outcome.error, expected, operator })
}

/** @param {() => unknown} work @returns {Outcome} */
function attempt(work) {
  require('./errors').expectType(work, 'function', 'fn')
  try {
    work()
  } catch (error) {
    return { error }
  }
}

/** @param {Promise<unknown> | (() => Promise<unknown>)} work @returns {Promise<Outcome>} */
const attemptAsync = (work) => (typeof work === 'function' ? work() : work).then(() => undefined, (error) => ({ error }))

/** @param {unknown} actual @param {Message} [message] */
function ok(actual, message) {
  if (!actual) fail(message, { actual, expected: true, operator: '==', generated: 'The expression evaluated to a falsy value' })
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const shared = {
  ok,
  strictEqual: comparison('strictEqual', Object.is),
  notStrictEqual: comparison('notStrictEqual', (a, b) => !Object.is(a, b)),
  deepStrictEqual: comparison('deepStrictEqual', (a, b) => deepEqual(a, b, true)),
  notDeepStrictEqual: comparison('notDeepStrictEqual', (a, b) => !deepEqual(a, b, true)),
  match: comparison('match', (text, pattern) => typeof text === 'string' && pattern.test(text)),
  doesNotMatch: comparison('doesNotMatch', (text, pattern) => typeof text === 'string' && !pattern.test(text)),
  fail: (message) => fail(message, { generated: 'Failed' }),
  ifError(actual) {
    if (actual !== undefined && actual !== null) fail(`ifError got unwanted exception: ${actual.message ?? actual}`, { actual, expected: null, operator: 'ifError' })
  },
  throws: (work, expected, message) => expectFailure('throws', 'exception', attempt(work), expected, message),
  doesNotThrow: (work, expected, message) => expectSuccess('doesNotThrow', 'exception', attempt(work), expected, message),
  rejects: async (work, expected, message) => expectFailure('rejects', 'rejection', await attemptAsync(work), expected, message),
  doesNotReject: async (work, expected, message) => expectSuccess('doesNotReject', 'rejection', await attemptAsync(work), expected, message),
}

const strict = Object.assign(ok.bind(null), shared, {
  AssertionError, equal: shared.strictEqual, notEqual: shared.notStrictEqual, deepEqual: shared.deepStrictEqual, notDeepEqual: shared.notDeepStrictEqual,
})

module.exports = Object.assign(ok, shared, {
  AssertionError,
  strict: Object.assign(strict, { strict }),
  equal: comparison('==', looselyEqual),
  notEqual: comparison('!=', (a, b) => !looselyEqual(a, b)),
  deepEqual: comparison('deepEqual', (a, b) => deepEqual(a, b, false)),
  notDeepEqual: comparison('notDeepEqual', (a, b) => !deepEqual(a, b, false)),
})
