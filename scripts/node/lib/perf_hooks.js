const native = require('./native')
const { DOMException, withhold } = require('./errors')

/** @typedef {{ name: string, entryType: string, startTime: number, duration: number, detail: unknown }} Entry */

const now = () => native.clock()
/** @type {Entry[]} */
let entries = []

/** @param {string} name @param {string} entryType @param {number} startTime @param {number} duration @param {unknown} detail */
function record(name, entryType, startTime, duration, detail = null) {
  entries.push({ name, entryType, startTime, duration, detail })
  return entries.at(-1)
}

/** @param {string} [name] @param {string} [type] */
const matching = (name, type) => entries.filter((entry) => (name ?? entry.name) === entry.name && (type ?? entry.entryType) === entry.entryType)

/** @param {string} type */
const clearer = (type) => (/** @type {string} */ name) => {
  const gone = new Set(matching(name, type))
  entries = entries.filter((entry) => !gone.has(entry))
}

/** @param {string | number | undefined} mark */
function timeOf(mark) {
  if (typeof mark !== 'string') return mark
  const entry = matching(mark, 'mark').at(-1)
  if (!entry) throw new DOMException(`The "${mark}" performance mark has not been set`, 'SyntaxError')
  return entry.startTime
}

const performance = {
  get timeOrigin() {
    return native.timeOrigin()
  },
  now,
  /** @param {string} name @param {Partial<Entry>} [options] */
  mark: (name, options) => record(name, 'mark', options?.startTime ?? now(), 0, options?.detail),
  /** @param {string} name @param {any} [startOrOptions] @param {string} [endMark] */
  measure(name, startOrOptions, endMark) {
    const { start, end, duration, detail } = typeof startOrOptions === 'object' ? startOrOptions : { start: startOrOptions, end: endMark, duration: undefined, detail: null }
    const to = timeOf(end) ?? (duration === undefined ? now() : (timeOf(start) ?? 0) + duration)
    const from = timeOf(start) ?? (duration === undefined ? 0 : to - duration)
    return record(name, 'measure', from, to - from, detail)
  },
  getEntries: () => matching(),
  getEntriesByName: matching,
  getEntriesByType: (/** @type {string} */ type) => matching(undefined, type),
  clearMarks: clearer('mark'),
  clearMeasures: clearer('measure'),
}
const hooks = { performance }
withhold(hooks, 'perf_hooks', 'PerformanceObserver monitorEventLoopDelay createHistogram', 'use performance.now(), mark() and measure()')
withhold(performance, 'performance', 'timerify eventLoopUtilization', 'use performance.now()')

module.exports = hooks
