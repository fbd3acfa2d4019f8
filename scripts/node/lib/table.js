// console.table.
const native = require('./native')
const { inspect } = require('./inspect')

/** @param {unknown} value @returns {value is Record<string, unknown>} */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function'

/** @param {unknown} value */
function cell(value) {
  const crowded = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2
  return inspect(value, { depth: crowded ? -1 : 0, maxArrayLength: 3, breakLength: Infinity })
}

/** @param {object} data @param {string[] | undefined} wanted @returns {[string, string[]][]} */
function columnsOf(data, wanted) {
  if (data instanceof Map || data instanceof Set) {
    const values = [...data.values()]
    /** @type {[string, string[]][]} */
    const keys = data instanceof Map ? [['Key', [...data.keys()].map(cell)]] : []
    return [['(iteration index)', values.map((_, i) => String(i))], ...keys, ['Values', values.map(cell)]]
  }
  /** @type {Record<string, string[]>} */
  const columns = Object.create(null)
  /** @type {string[]} */
  const loose = []
  Object.values(data).forEach((row, i) => {
    if (!wanted && !isObject(row)) loose[i] = cell(row)
    else for (const key of wanted ?? Object.keys(row)) (columns[key] ??= [])[i] = isObject(row) && Object.hasOwn(row, key) ? cell(row[key]) : ''
  })
  /** @type {[string, string[]][]} */
  const all = [['(index)', Object.keys(data)], ...Object.entries(columns)]
  if (loose.length > 0) all.push(['Values', loose])
  return all
}

/** @param {object} data @param {string[]} [wanted] */
function table(data, wanted) {
  const columns = columnsOf(data, wanted)
  const rows = [columns.map(([head]) => head), ...columns[0][1].map((_, i) => columns.map(([, cells]) => cells[i] ?? ''))]
  const widths = columns.map((_, i) => rows.reduce((widest, row) => Math.max(widest, native.width(row[i])), 0))
  const [head, ...body] = rows.map((row) => `│ ${row.map((text, i) => text + ' '.repeat(widths[i] - native.width(text))).join(' │ ')} │`)
  const rules = widths.map((width) => '─'.repeat(width + 2))
  return [`┌${rules.join('┬')}┐`, head, `├${rules.join('┼')}┤`, ...body, `└${rules.join('┴')}┘`].join('\n')
}

module.exports = { table }
