// How util.inspect shows everything but plain objects and arrays.
const native = require('./native')

/** @typedef {import('./inspect').State} State */
/** @typedef {import('./inspect').Shape} Shape */
/**
 * @typedef {object} Subject what inspect knows of the value, and its own functions
 * @property {State} state
 * @property {string | null} name of the value's class
 * @property {string} kind as the engine classes it
 * @property {(string | symbol)[]} keys the properties to show, which a kind may change
 * @property {number} level
 * @property {(fallback: string, size?: string) => string} title
 * @property {(state: State, text: string, kind: string) => string} paint
 * @property {(state: State, value: unknown, level: number) => string} show
 * @property {(state: State, value: unknown) => string} showPrimitive
 * @property {(state: State, list: ArrayLike<unknown>, level: number) => string[]} showItems
 */

/** @param {string} base @returns {Shape} */
const labelled = (base) => ({ base, open: '{', close: '}' })
/** @param {string} title @param {() => string[]} [entries] @returns {Shape} */
const braced = (title, entries) => ({ open: title + ' {', close: '}', entries })

/** @param {any} value @param {Subject} subject @returns {Shape} */
function shapeOf(value, subject) {
  const { state, name, kind, level, title, paint } = subject
  const show = (/** @type {unknown} */ item) => subject.show(state, item, level)
  const items = () => subject.showItems(state, value, level)
  if (typeof value === 'function') return labelled(paint(state, functionLabel(value), 'special'))
  if (kind === 'Error' || value instanceof Error) return labelled(errorLabel(value, subject))
  if (kind === 'RegExp') return labelled(paint(state, String(value), 'regexp'))
  if (kind === 'Date') {
    const text = Number.isNaN(value.getTime()) ? 'Invalid Date' : value.toISOString()
    return labelled(paint(state, name === 'Date' ? text : `${title('Date')} ${text}`, 'date'))
  }
  if (kind === 'Arguments') return braced('[Arguments]')
  if (value instanceof Map) {
    return braced(title('Map', `(${value.size})`), () => some(state, value, ([key, item]) => `${show(key)} => ${show(item)}`))
  }
  if (value instanceof Set) return braced(title('Set', `(${value.size})`), () => some(state, value, show))
  if (value instanceof WeakMap || value instanceof WeakSet) return braced(title(kind), () => ['<items unknown>'])
  if (value instanceof DataView) {
    return braced(title(kind), () => ['byteLength', 'byteOffset', 'buffer'].map((key) => `${key}: ${show(Reflect.get(value, key))}`))
  }
  if (ArrayBuffer.isView(value)) {
    return { open: title(kind, `(${Reflect.get(value, 'length')})`) + ' [', close: ']', list: true, entries: items }
  }
  if (require('./bytes').isArrayBuffer(value)) {
    const contents = native.hexPairs(new Uint8Array(value), state.maxArrayLength)
    return braced(title(kind), () => [`[Uint8Contents]: <${contents}>`, `byteLength: ${show(value.byteLength)}`])
  }
  const promise = native.promiseState(value)
  if (promise) {
    const [phase, result] = promise
    return braced(title('Promise'), () => [phase === 0 ? '<pending>' : (phase === 2 ? '<rejected> ' : '') + show(result)])
  }
  for (const box of [Number, String, Boolean, BigInt, Symbol]) {
    if (!(value instanceof box)) continue
    const inner = value.valueOf()
    const text = typeof inner === 'string' ? native.quote(inner) : subject.showPrimitive(state, inner)
    return labelled(paint(state, `[${box.name}: ${text}]`, typeof inner))
  }
  const tag = value[Symbol.toStringTag]
  if (tag === 'Map Iterator' || tag === 'Set Iterator') return iteratorShape(value, tag, subject)
  if (tag === 'Module') return braced('[Module: null prototype]')
  if (name === 'Iterator' && tag !== name) return braced(`Object [${tag}]`)
  return braced(title('Object'))
}

/** @template T @param {State} state @param {Iterable<T>} collection @param {(item: T) => string} show */
function some(state, collection, show) {
  const all = [...collection]
  const entries = all.slice(0, state.maxArrayLength).map(show)
  const more = all.length - entries.length
  return more > 0 ? [...entries, `... ${more} more item${more > 1 ? 's' : ''}`] : entries
}

/**
 * An iterator cannot be looked into, so this uses it up and gives it the same items again.
 * @param {IterableIterator<unknown>} iterator @param {string} tag @param {Subject} subject
 */
function iteratorShape(iterator, tag, { state, level, show }) {
  const items = [...iterator]
  const again = items.values()
  Object.defineProperty(iterator, 'next', { value: () => again.next(), configurable: true })
  const paired = items.length > 0 && items.every((item) => Array.isArray(item) && item.length === 2)
  const entries = () => (items.length > 0 ? some(state, items, (item) => show(state, item, level)) : [''])
  return braced(`[${paired ? tag.replace('Iterator', 'Entries') : tag}]`, entries)
}

/** @param {Function} value */
function functionLabel(value) {
  const source = Function.prototype.toString.call(value)
  if (source.startsWith('class') && Object.getOwnPropertyDescriptor(value, 'prototype')?.writable === false) {
    const parent = Object.getPrototypeOf(value).name
    return `[class ${(Object.hasOwn(value, 'name') && value.name) || '(anonymous)'}${parent ? ` extends ${parent}` : ''}]`
  }
  // An async generator runs as a plain function, whose text the engine marks.
  const type = source.startsWith('async function* ') ? 'AsyncGeneratorFunction' : (Reflect.get(value, Symbol.toStringTag) ?? 'Function')
  return value.name ? `[${type}: ${value.name}]` : `[${type} (anonymous)]`
}

/**
 * The first line of an error's stack, with its class's name where the error has none of its own.
 * @param {any} error @param {string | null} [className]
 */
function headline(error, className) {
  let name = String(error.name ?? 'Error')
  if (className?.endsWith('Error') && !name.includes(className)) name = className.includes(name) ? className : `${className} [${name}]`
  if (typeof error.code === 'string' && error.code.startsWith('ERR_') && !name.includes('[')) name += ` [${error.code}]`
  return error.message ? `${name}: ${error.message}` : name
}

/** @param {any} error @param {Subject} subject */
function errorLabel(error, { state, name, keys }) {
  const stack = String(error.stack ?? '')
  const frames = native.userFrames(stack)
  // A stack that the script wrote is shown as it is.
  let text = stack === '' || stack.includes('\n\tat ') || stack.endsWith('\n') ? headline(error, name) + frames : stack
  for (const key of ['name', 'message', 'stack']) {
    if (!state.showHidden && keys.includes(key) && text.includes(error[key])) keys.splice(keys.indexOf(key), 1)
  }
  if ('cause' in error && !keys.includes('cause')) keys.push('cause')
  if (Array.isArray(error.errors) && !keys.includes('errors')) keys.push('errors')
  if (!text.includes('\n    at ')) text = `[${text}]`
  return text.replaceAll('\n', '\n' + ' '.repeat(state.margin))
}

module.exports = { shapeOf, headline }
