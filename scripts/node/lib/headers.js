const { pairsOf } = require('./search-params')

const validName = /^[\w!#$%&'*+.^`|~-]+$/

/** @param {unknown} name */
function keyOf(name) {
  if (!validName.test(String(name))) throw new TypeError(`Headers.append: "${name}" is an invalid header name.`)
  return String(name).toLowerCase()
}

class Headers {
  /** @type {Map<string, { name: string, values: string[] }>} */
  #fields = new Map()

  /** @param {unknown} [init] */
  constructor(init) {
    if (init !== undefined && init !== null) pairsOf(init).forEach((pair) => this.append(pair[0], pair[1]))
  }

  /** @param {string} name @param {unknown} value */
  append(name, value) {
    const text = String(value).trim()
    if (text.includes('\n') || text.includes('\r') || text.includes('\0')) throw new TypeError(`Headers.append: the value of "${name}" is an invalid header value.`)
    const key = keyOf(name)
    const field = this.#fields.get(key) ?? { name, values: [] }
    field.values.push(text)
    this.#fields.set(key, field)
  }

  /** @param {string} name @param {unknown} value */
  set(name, value) {
    this.#fields.get(keyOf(name))?.values.splice(0)
    this.append(name, value)
  }

  /** @param {string} name */
  get(name) {
    return this.#fields.get(keyOf(name))?.values.join(', ') ?? null
  }

  getSetCookie() {
    return [...(this.#fields.get('set-cookie')?.values ?? [])]
  }

  /** @param {string} name */
  has(name) {
    return this.#fields.has(keyOf(name))
  }

  /** @param {string} name */
  delete(name) {
    this.#fields.delete(keyOf(name))
  }

  /** @param {(value: string, name: string, all: Headers) => void} visit @param {unknown} [self] */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this)
  }

  entries() {
    if (this.#fields.size === 0) return [].values()
    const valuesOf = (/** @type {string} */ name) => (name === 'set-cookie' ? this.getSetCookie() : [String(this.get(name))])
    return [...this.#fields.keys()].sort().flatMap((name) => valuesOf(name).map((value) => [name, value])).values()
  }

  keys() {
    return [...this].map((pair) => pair[0]).values()
  }

  values() {
    return [...this].map((pair) => pair[1]).values()
  }

  [Symbol.iterator]() {
    return this.entries()
  }

  /** @param {number} _depth @param {object} options @param {(value: unknown, options: object) => string} inspect */
  [Symbol.for('nodejs.util.inspect.custom')](_depth, options, inspect) {
    return 'Headers ' + inspect(Object.fromEntries([...this.#fields.values()].map(({ name, values }) => [name, values.join(', ')])), options)
  }
}

require('./inherit').tagTypes(Headers)

module.exports = { Headers }
