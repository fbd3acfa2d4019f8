const native = require('./native')

/** @type {WeakMap<URLSearchParams, (query: string) => void>} tells a URL that its parameters changed */
const owners = new WeakMap()
const reset = Symbol('reset')

/** @param {unknown} value @returns {string} */
const asText = (value) => Reflect.get(String.prototype, 'toWellFormed').call(`${value}`)
/** @param {string} text */
const encode = (text) => native.percentEncode(text, '!"#$%&\'()+,/:;<=>?@[\\]^`{|}~').replaceAll(' ', '+')
/** @param {string} text */
const decode = (text) => native.percentDecode(text.replaceAll('+', ' '))

/** @param {string} query @returns {[string, string][]} */
const parse = (query) =>
  query.slice(query[0] === '?' ? 1 : 0).split('&').filter(Boolean).map((pair) => {
    const [name, ...value] = pair.split('=')
    return [decode(name), decode(value.join('='))]
  })

/** @param {any} init an object, or an iterable of pairs @returns {[string, string][]} */
function pairsOf(init) {
  return Array.from(init[Symbol.iterator] ? init : Object.entries(init), (/** @type {any} */ pair) => {
    if (typeof pair !== 'object' || [...pair].length !== 2) {
      throw require('./errors').coded(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple')
    }
    return [String(pair[0]), String(pair[1])]
  })
}

class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs

  /** @param {unknown} [init] */
  constructor(init) {
    this.#pairs = Object(init) === init ? pairsOf(init) : parse(String(init ?? ''))
  }

  /** @param {[string, string][]} pairs */
  #update(pairs) {
    this.#pairs = pairs
    owners.get(this)?.(this.toString())
  }

  /** @param {unknown} name @param {unknown} [value] @returns {(pair: [string, string]) => boolean} */
  #matcher(name, value) {
    return (pair) => pair[0] === asText(name) && (value === undefined || pair[1] === asText(value))
  }

  /** @param {string} query */
  [reset](query) {
    this.#pairs = parse(query)
  }

  get size() {
    return this.#pairs.length
  }

  /** @param {unknown} name */
  get(name) {
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1])
  }

  /** @param {unknown} name @param {unknown} [value] */
  has(name, value) {
    return this.#pairs.some(this.#matcher(name, value))
  }

  /** @param {unknown} name @param {unknown} value */
  append(name, value) {
    this.#pairs.push([asText(name), asText(value)])
    this.#update(this.#pairs)
  }

  /** @param {unknown} name @param {unknown} value */
  set(name, value) {
    const matches = this.#matcher(name)
    const first = this.#pairs.findIndex(matches)
    if (first < 0) return this.append(name, value)
    this.#update(this.#pairs.with(first, [asText(name), asText(value)]).filter((pair, i) => i <= first || !matches(pair)))
  }

  /** @param {unknown} name @param {unknown} [value] */
  delete(name, value) {
    const matches = this.#matcher(name, value)
    this.#update(this.#pairs.filter((pair) => !matches(pair)))
  }

  sort() {
    this.#update(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b))))
  }

  /** @param {(value: string, name: string, all: URLSearchParams) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this.#pairs) visit.call(self, value, name, this)
  }

  keys() {
    return this.#pairs.map((pair) => pair[0]).values()
  }

  values() {
    return this.#pairs.map((pair) => pair[1]).values()
  }

  entries() {
    return this.#pairs.map((pair) => [...pair]).values()
  }

  [Symbol.iterator]() {
    return this.entries()
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join('&')
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    const shown = this.#pairs.map(([name, value]) => `${native.quote(name)} => ${native.quote(value)}`)
    if (shown.length === 0) return 'URLSearchParams {}'
    return shown.join(', ').length > 80 ? `URLSearchParams {\n  ${shown.join(',\n  ')} }` : `URLSearchParams { ${shown.join(', ')} }`
  }
}
Object.defineProperty(URLSearchParams.prototype, Symbol.toStringTag, { value: 'URLSearchParams' })

/** Makes the parameters of a URL, and a function for when its query changes. @param {string} query @param {(query: string) => void} changed */
function linkedParams(query, changed) {
  const params = new URLSearchParams(query)
  owners.set(params, changed)
  return { params, reset: (/** @type {string} */ text) => params[reset](text) }
}

module.exports = { URLSearchParams, linkedParams, pairsOf }
