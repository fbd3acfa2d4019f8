// The methods of console beyond log, info, debug, warn and error, which the engine supplies.
const native = require('./native')

/** @type {Map<string, number>} */
const counts = new Map()
/** @type {Map<string, number>} */
const starts = new Map()

/** @param {unknown[]} label */
function group(...label) {
  if (label.length > 0) console.log(...label)
  native.indent(2)
}

/** @param {string} label @param {unknown[]} data */
function timeLog(label = 'default', ...data) {
  const start = starts.get(label)
  if (start === undefined) return console.warn(`Warning: No such label '${label}' for console.time()`)
  const elapsed = native.clock() - start
  console.log('%s: %s', label, elapsed < 1000 ? `${Number(elapsed.toFixed(3))}ms` : `${(elapsed / 1000).toFixed(3)}s`, ...data)
}

module.exports = {
  group,
  groupCollapsed: group,
  groupEnd: () => native.indent(-2),
  timeLog,
  time(label = 'default') {
    starts.set(label, native.clock())
  },
  timeEnd(label = 'default') {
    timeLog(label)
    starts.delete(label)
  },
  count(label = 'default') {
    counts.set(label, (counts.get(label) ?? 0) + 1)
    console.log(`${label}: ${counts.get(label)}`)
  },
  countReset(label = 'default') {
    counts.delete(label)
  },
  /** @param {unknown} condition @param {unknown[]} message */
  assert(condition, ...message) {
    if (!condition) console.warn(message.length > 0 ? `Assertion failed: ${message[0]}` : 'Assertion failed', ...message.slice(1))
  },
  /** @param {unknown} value @param {object} [options] */
  dir: (value, options) => console.log(require('./inspect').inspect(value, { customInspect: false, ...options })),
  /** @param {unknown[]} values */
  dirxml: (...values) => console.log(...values),
  /** @param {unknown[]} message */
  trace(...message) {
    const text = require('./format').format(...message)
    console.error(`Trace${text && ': '}${text}${native.userFrames(String(new Error().stack))}`)
  },
  /** @param {unknown} data @param {string[]} [columns] */
  table: (data, columns) => console.log(typeof data === 'object' && data ? require('./table').table(data, columns) : data),
  // Node clears only a terminal.
  clear() {},
}
