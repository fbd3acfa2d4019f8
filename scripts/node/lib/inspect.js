// util.inspect: how console shows a value.
const native = require('./native')
const { layOut, quote } = require('./inspect-layout')

/**
 * @typedef {object} State
 * @property {number} depth
 * @property {number} breakLength
 * @property {number | boolean} compact
 * @property {number} maxArrayLength
 * @property {number} maxStringLength
 * @property {boolean | ((a: string, b: string) => number)} sorted
 * @property {boolean} showHidden
 * @property {boolean} colors
 * @property {boolean} customInspect
 * @property {boolean} numericSeparator
 * @property {boolean} getters
 * @property {object[]} seen the objects that are being shown, outermost first
 * @property {object[]} circular
 * @property {number} margin
 * @property {number} lastLevel the level of the object that was opened last
 */
/** @typedef {{ base?: string, open: string, close: string, list?: boolean, entries?: () => string[] }} Shape */

const custom = Symbol.for('nodejs.util.inspect.custom')
const defaultOptions = {
  depth: 2, breakLength: 80, compact: 3, maxArrayLength: 100, maxStringLength: 10000,
  sorted: false, showHidden: false, colors: false, customInspect: true, numericSeparator: false, getters: false,
}
/** @type {Record<string, number[]>} */
const colours = {
  number: [33, 39], bigint: [33, 39], boolean: [33, 39], string: [32, 39], symbol: [32, 39],
  undefined: [90, 39], null: [1, 22], special: [36, 39], date: [35, 39], regexp: [31, 39],
}

/** @param {unknown} value @param {any} [options] @param {number | null} [depth] @param {boolean} [colors] */
function inspect(value, options, depth, colors) {
  if (typeof options !== 'object') options = { showHidden: options, depth, colors }
  /** @type {any} */
  const state = { ...inspect.defaultOptions, seen: [], circular: [], margin: 0, lastLevel: 0 }
  for (const name in options) if (options[name] !== undefined) state[name] = options[name] ?? Infinity
  return show(state, value, 0)
}
inspect.custom = custom
inspect.defaultOptions = defaultOptions

/** @param {State} state @param {string} text @param {string} kind */
const paint = (state, text, kind) => (state.colors ? `\x1b[${colours[kind][0]}m${text}\x1b[${colours[kind][1]}m` : text)
/** @param {number} count @param {string} noun */
const plural = (count, noun) => `${count} ${noun}${count > 1 ? 's' : ''}`

/** @param {State} state @param {any} value @param {number} level @returns {string} */
function show(state, value, level) {
  if (value === null) return paint(state, 'null', 'null')
  const type = typeof value
  if (type === 'string') return showString(state, value)
  if (type !== 'object' && type !== 'function') return paint(state, showPrimitive(state, value), type)
  const own = state.customInspect ? value[custom] : undefined
  if (typeof own === 'function' && value.constructor?.prototype !== value) {
    const depth = state.depth - level
    const stylize = (/** @type {string} */ text, /** @type {string} */ kind) => (colours[kind] ? paint(state, text, kind) : text)
    const shown = own.call(value, depth, { ...state, depth, stylize }, inspect)
    if (typeof shown !== 'object') return String(shown).replaceAll('\n', '\n' + ' '.repeat(state.margin))
    if (shown !== value) return show(state, shown, level)
  }
  if (!state.seen.includes(value)) return showObject(state, value, level)
  if (!state.circular.includes(value)) state.circular.push(value)
  return paint(state, `[Circular *${state.circular.indexOf(value) + 1}]`, 'special')
}

/** @param {State} state @param {any} value */
function showPrimitive(state, value) {
  let text = value === 0 && 1 / value < 0 ? '-0' : String(value)
  if (state.numericSeparator && typeof value !== 'symbol' && !text.includes('e')) {
    const [whole, fraction] = text.split('.')
    text = whole.replace(new RegExp('\\B(?=(\\d{3})+$)', 'g'), '_')
    if (fraction) text += '.' + fraction.replace(new RegExp('\\d{3}(?=\\d)', 'g'), '$&_')
  }
  return typeof value === 'bigint' ? text + 'n' : text
}

/** @param {State} state @param {string} text */
function showString(state, text) {
  const extra = text.length - state.maxStringLength
  if (extra > 0) text = text.slice(0, state.maxStringLength)
  const trailer = extra > 0 ? `... ${plural(extra, 'more character')}` : ''
  if (state.compact === true || text.length <= 16 || text.length <= state.breakLength - state.margin - 4) {
    return paint(state, quote(text), 'string') + trailer
  }
  const lines = text.split('\n').map((line, i, all) => (i < all.length - 1 ? line + '\n' : line)).filter(Boolean)
  return lines.map((line) => paint(state, quote(line), 'string')).join(' +\n' + ' '.repeat(state.margin + 2)) + trailer
}

/** @param {any} value @returns {string | null} */
function className(value) {
  for (let holder = value; holder !== null; holder = Object.getPrototypeOf(holder)) {
    const type = Object.hasOwn(holder, 'constructor') ? holder.constructor : undefined
    if (typeof type === 'function' && type.name && type.prototype && value instanceof type) return String(type.name)
  }
  return Object.getPrototypeOf(value) === null ? null : 'Object <[Object: null prototype] {}>'
}

/** @param {State} state @param {any} value @param {boolean} indexed @returns {(string | symbol)[]} */
function ownKeys(state, value, indexed) {
  /** @type {(string | symbol)[]} */
  let keys = state.showHidden ? Object.getOwnPropertyNames(value) : indexed && value.length > 1e4 ? [] : Object.keys(value)
  if (indexed) {
    keys = keys.slice(keys.findLastIndex((key) => String(Number(key) >>> 0) === key) + 1)
    // goja orders the properties of a match differently.
    if (keys[0] === 'input' && keys[1] === 'index') keys.splice(0, 2, 'index', 'input')
  }
  for (const symbol of Object.getOwnPropertySymbols(value)) {
    if (state.showHidden || Object.prototype.propertyIsEnumerable.call(value, symbol)) keys.push(symbol)
  }
  return keys
}

/** @param {State} state @param {any} value @param {number} level */
function showObject(state, value, level) {
  const name = Object.getPrototypeOf(value) === Object.prototype ? 'Object' : className(value)
  const kind = native.classOf(value)
  const isArray = Array.isArray(value)
  const indexed = isArray || kind === 'String' || (name !== 'Object' && ArrayBuffer.isView(value))
  const keys = ownKeys(state, value, indexed)
  let tag = value[Symbol.toStringTag]
  tag = typeof tag === 'string' && tag !== '' && tag !== name && !keys.includes(Symbol.toStringTag) ? ` [${tag}]` : ''
  /** @param {string} fallback */
  const title = (fallback, size = '') => (name === null ? `[${fallback}${size}: null prototype]` : name + size) + tag
  /** @type {Shape} */
  let shape
  if (isArray) {
    const open = name === 'Array' && !tag ? '[' : title('Array', `(${value.length})`) + ' ['
    shape = { open, close: ']', list: true, entries: () => showItems(state, value, level) }
  } else if (name === 'Object' && kind === 'Object' && !tag) {
    shape = { open: '{', close: '}' }
  } else {
    const tools = { state, name, kind, keys, title, paint, showPrimitive, showItems, level, show: nested }
    shape = require('./inspect-kinds').shapeOf(value, tools)
  }
  if (keys.length === 0 && !shape.entries) return shape.base ?? shape.open + shape.close
  if (level > state.depth && (keys.length > 0 || (value.length ?? value.size) !== 0)) {
    return paint(state, name === null ? title('Object') : `[${title('Object')}]`, 'special')
  }
  return showMembers(state, value, level, shape, keys)
}

/** @param {State} state @param {any} value @param {number} level @param {Shape} shape @param {(string | symbol)[]} keys */
function showMembers(state, value, level, shape, keys) {
  const before = state.lastLevel
  state.seen.push(value)
  state.lastLevel = level
  let entries = shape.entries?.() ?? []
  const properties = keys.map((key) => `${showKey(state, value, key)}:${showProperty(state, value, key, level, !shape.list)}`)
  const order = state.sorted === true ? undefined : state.sorted || undefined
  if (state.sorted) properties.sort(order)
  entries = entries.concat(properties)
  if (state.sorted && !shape.list) entries.sort(order)
  state.seen.pop()
  if (entries.length === 0) {
    state.lastLevel = before
    return shape.open + shape.close
  }
  let base = shape.base ?? ''
  const reference = state.circular.indexOf(value) + 1
  if (reference) base = paint(state, `<ref *${reference}>`, 'special') + (base && ' ' + base)
  return layOut(state, entries, { ...shape, base }, level, value)
}

/** @param {State} state @param {unknown} value @param {number} level */
function nested(state, value, level, indent = 2) {
  state.margin += indent
  const text = show(state, value, level + 1)
  state.margin -= indent
  return text
}

const identifier = /^[a-zA-Z_][a-zA-Z_0-9]*$/

/** @param {State} state @param {object} value @param {string | symbol} key */
function showKey(state, value, key) {
  if (typeof key === 'symbol') return `[${paint(state, key.toString(), 'symbol')}]`
  if (key === '__proto__') return "['__proto__']"
  if (!Object.prototype.propertyIsEnumerable.call(value, key)) return `[${key}]`
  return identifier.test(key) ? key : paint(state, quote(key), 'string')
}

/**
 * Returns the property's value, after the space that follows its name.
 * @param {State} state @param {any} value @param {string | symbol | number} key @param {number} level @param {boolean} named
 */
function showProperty(state, value, key, level, named) {
  const property = Object.getOwnPropertyDescriptor(value, key) ?? { value: value[key] }
  if (property.get || property.set) {
    const label = property.get ? (property.set ? 'Getter/Setter' : 'Getter') : 'Setter'
    if (!state.getters || !property.get) return ' ' + paint(state, `[${label}]`, 'special')
    const got = value[key]
    return typeof got === 'object' && got ? ` [${label}] ${nested(state, got, level - 1)}` : ` [${label}: ${nested(state, got, level)}]`
  }
  if (state.compact !== true || !named) return ' ' + nested(state, property.value, level)
  const text = nested(state, property.value, level, 3)
  return (native.width(text) > state.breakLength ? '\n' + ' '.repeat(state.margin + 3) : ' ') + text
}

/** @param {State} state @param {ArrayLike<unknown>} list @param {number} level */
function showItems(state, list, level) {
  const entries = []
  let filled
  let i = 0
  while (i < list.length && entries.length < state.maxArrayLength) {
    if (i in list) {
      entries.push(showProperty(state, list, i++, level, false).slice(1))
      continue
    }
    filled ??= Object.keys(list).map(Number)
    const next = filled.find((index) => index > i) ?? list.length
    entries.push(paint(state, `<${plural(next - i, 'empty item')}>`, 'undefined'))
    i = next
  }
  if (i < list.length) entries.push(`... ${plural(list.length - i, 'more item')}`)
  return entries
}

module.exports = { inspect }
