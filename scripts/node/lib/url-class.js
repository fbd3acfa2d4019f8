const native = require('./native')

const shownNames = ['href', 'origin', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'searchParams', 'hash']
const userEscapes = '/:@?#\\'

/** @param {unknown} input @param {unknown} [base] @returns {Record<string, string> | undefined} */
function parse(input, base) {
  const text = String(input)
  const baseText = base === undefined ? '' : String(base) || '/'
  try {
    const parts = native.parseURL(text, baseText)
    return { scheme: parts[0], slashes: parts[1], user: parts[2], password: parts[3], host: parts[4], port: parts[5], path: parts[6], search: parts[7], hash: parts[8] }
  } catch {
    return undefined
  }
}

/** @param {Record<string, string>} parts */
function serialize({ scheme, slashes, user, password, host, port, path, search, hash }) {
  const credentials = user || password ? `${user}${password && ':'}${password}@` : ''
  return scheme + slashes + credentials + host + (port && ':') + port + path + search + hash
}

/** @param {string} mark @param {unknown} value */
const marked = (mark, value) => (value === '' || String(value)[0] === mark ? String(value) : mark + value)

class URL {
  /** @type {Record<string, string>} */
  #parts = {}
  /** @type {ReturnType<typeof import('./search-params').linkedParams> | undefined} */
  #linked

  /** @param {unknown} input @param {unknown} [base] */
  constructor(input, base) {
    this.#become(input, base)
  }

  /** @param {unknown} input @param {unknown} [base] */
  static canParse(input, base) {
    return parse(input, base) !== undefined
  }

  /** @param {unknown} input @param {unknown} [base] */
  static parse(input, base) {
    try {
      return new URL(input, base)
    } catch (error) {
      if (/** @type {any} */ (error)?.code === 'ERR_INVALID_URL') return null
      throw error
    }
  }

  /** @param {unknown} input @param {unknown} [base] */
  #become(input, base) {
    const parts = parse(input, base)
    if (!parts) throw Object.assign(new TypeError('Invalid URL'), { code: 'ERR_INVALID_URL', input: String(input) })
    this.#parts = parts
    this.#linked?.reset(parts.search)
  }

  /** A change that would make the URL invalid is left out, as the standard says. @param {Record<string, string>} changes */
  #change(changes) {
    const href = serialize({ ...this.#parts, ...changes })
    if (URL.canParse(href)) this.#become(href)
  }

  get href() {
    return serialize(this.#parts)
  }
  set href(value) {
    this.#become(value)
  }

  get origin() {
    return ['http:', 'https:', 'ws:', 'wss:', 'ftp:'].includes(this.protocol) ? `${this.protocol}//${this.host}` : 'null'
  }

  get protocol() {
    return this.#parts.scheme
  }
  set protocol(value) {
    this.#change({ scheme: value.split(':')[0] + ':' })
  }

  get username() {
    return this.#parts.user
  }
  set username(value) {
    this.#change({ user: native.percentEncode(value, userEscapes) })
  }

  get password() {
    return this.#parts.password
  }
  set password(value) {
    this.#change({ password: native.percentEncode(value, userEscapes) })
  }

  get host() {
    const { host, port } = this.#parts
    return host + (port && ':') + port
  }
  set host(value) {
    const given = parse(`any://${value}`)
    if (given) this.#change({ host: given.host, port: given.port || this.port })
  }

  get hostname() {
    return this.#parts.host
  }
  set hostname(value) {
    if (parse(`any://${value}`)?.port === '') this.host = value
  }

  get port() {
    return this.#parts.port
  }
  set port(value) {
    this.#change({ port: value === '' ? '' : String(parseInt(value)) })
  }

  get pathname() {
    return this.#parts.path
  }
  set pathname(value) {
    if (this.#parts.slashes) this.#change({ path: marked('/', native.percentEncode(value, '?# ')) })
  }

  get search() {
    return this.#parts.search === '?' ? '' : this.#parts.search
  }
  set search(value) {
    this.#change({ search: native.percentEncode(marked('?', value), '# ') })
  }

  get hash() {
    return this.#parts.hash === '#' ? '' : this.#parts.hash
  }
  set hash(value) {
    this.#change({ hash: marked('#', value) })
  }

  get searchParams() {
    this.#linked ??= require('./search-params').linkedParams(this.search, (query) => (this.#parts.search = marked('?', query)))
    return this.#linked.params
  }

  toString() {
    return this.href
  }

  toJSON() {
    return this.href
  }

  /** @param {number} depth @param {object} options @param {(value: unknown, options: object) => string} inspect */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    return depth < 0 ? '[URL]' : 'URL ' + inspect(Object.fromEntries(shownNames.map((name) => [name, Reflect.get(this, name)])), options)
  }
}
for (const name of shownNames) Object.defineProperty(URL.prototype, name, { enumerable: true })
Object.defineProperty(URL.prototype, Symbol.toStringTag, { value: 'URL' })

module.exports = { URL }
