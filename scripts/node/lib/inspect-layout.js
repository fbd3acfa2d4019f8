// Where util.inspect breaks its lines.
const native = require('./native')

/** @typedef {import('./inspect').State} State */

/** @param {State} state @param {string} text */
const plain = (state, text) => (state.colors ? native.stripEscapes(text) : text)

/** @param {State} state @param {string[]} entries @param {number} used */
function fits(state, entries, used) {
  let length = entries.length + used
  if (length + entries.length > state.breakLength) return false
  for (const entry of entries) length += plain(state, entry).length
  return length <= state.breakLength
}

/**
 * @param {State} state @param {string[]} entries @param {import('./inspect').Shape & { base: string }} shape
 * @param {number} level @param {any} value
 */
function layOut(state, entries, { base, open, close, list }, level, value) {
  const head = base ? `${base} ${open}` : open
  const margin = '\n' + ' '.repeat(state.margin)
  const compact = state.compact
  if (compact === true) {
    const start = base ? `${open} ${base}` : open
    if (fits(state, entries, 0) && !base.includes('\n')) return `${start} ${entries.join(', ')} ${close}`
    return `${start}${start.length === 1 ? ' ' : margin + '  '}${entries.join(`,${margin}  `)} ${close}`
  }
  if (compact && compact >= 1) {
    const rows = list && entries.length > 6 ? inColumns(state, entries, value, compact) : entries
    const used = entries.length + state.margin + open.length + base.length + 10
    if (rows === entries && state.lastLevel - level < compact && fits(state, entries, used)) {
      const line = `${head} ${entries.join(', ')} ${close}`
      if (!line.includes('\n')) return line
    }
    entries = rows
  }
  return `${head}${margin}  ${entries.join(`,${margin}  `)}${margin}${close}`
}

/**
 * Sets many short items out in a block that is roughly square.
 * @param {State} state @param {string[]} entries @param {ArrayLike<unknown>} list @param {number} compact
 */
function inColumns(state, entries, list, compact) {
  const count = entries.length > state.maxArrayLength ? entries.length - 1 : entries.length
  const widths = entries.slice(0, count).map((entry) => native.width(plain(state, entry)))
  const total = widths.reduce((sum, width) => sum + width + 2, 0)
  const widest = widths.reduce((a, b) => Math.max(a, b), 0) + 2
  if (widest * 3 + state.margin >= state.breakLength || (total / widest <= 5 && widest > 8)) return entries
  const typical = Math.max(widest - 3 - Math.sqrt(widest - total / entries.length), 1)
  const square = Math.round(Math.sqrt(2.5 * typical * count) / typical)
  const columns = Math.min(square, Math.floor((state.breakLength - state.margin) / widest), compact * 4, 15)
  if (columns <= 1) return entries
  const columnWidths = Array(columns).fill(0)
  widths.forEach((width, i) => (columnWidths[i % columns] = Math.max(columnWidths[i % columns], width)))
  const numeric = entries.every((_, i) => typeof list[i] === 'number' || typeof list[i] === 'bigint')
  const rows = []
  for (let start = 0; start < count; start += columns) {
    const cells = entries.slice(start, Math.min(start + columns, count)).map((entry, column, row) => {
      const padding = ' '.repeat(columnWidths[column] - widths[start + column])
      if (column === row.length - 1) return numeric ? padding + entry : entry
      return numeric ? `${padding}${entry}, ` : `${entry}, ${padding}`
    })
    rows.push(cells.join(''))
  }
  return rows.concat(entries.slice(count))
}

/** Go's strings cannot hold half of a surrogate pair, so such a half crosses as a marker and its number. @param {string} text */
function quote(text) {
  if (Reflect.get(String.prototype, 'isWellFormed').call(text)) return native.quote(text)
  const marked = [...text].map((char) => (char.length === 1 && char >= '\ud800' && char <= '\udfff' ? '\uffff' + char.charCodeAt(0).toString(16) : char))
  return native.quote(marked.join('')).replaceAll('\uffff', '\\u')
}

module.exports = { layOut, quote }
