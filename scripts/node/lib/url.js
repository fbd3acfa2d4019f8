const native = require('./native')
const { URL } = require('./url-class')
const { URLSearchParams } = require('./search-params')
const { coded, refuseOptions } = require('./errors')

const windows = native.platform() === 'win32'

/** What the older url.parse returns. */
class Url {
  /** @param {string} text @param {boolean} [parseQuery] */
  constructor(text, parseQuery) {
    const [, scheme, authority, pathname, search, hash] = /^([a-z][a-z\d+.-]*:)?(\/\/[^/?#]*)?([^?#]*)(\?[^#]*)?(#.*)?$/is.exec(text.trim()) ?? []
    const [, auth, hostname, port] = (scheme && authority && /^..(?:(.*)@)?(.*?)(?::(\d*))?$/.exec(authority)) || []
    const escape = (/** @type {string | undefined} */ part) => part?.replace(/[ "'<>^`{|}]/g, (char) => native.percentEncode(char, char)) || null
    this.protocol = scheme?.toLowerCase() ?? null
    this.slashes = hostname === undefined ? null : true
    this.auth = auth === undefined ? null : native.percentDecode(auth)
    this.host = hostname === undefined ? null : hostname.toLowerCase() + (port ? ':' + port : '')
    this.port = port || null
    this.hostname = hostname?.toLowerCase().replace(/^\[|\]$/g, '') ?? null
    this.hash = escape(hash)
    this.search = escape(search)
    this.query = parseQuery ? require('./querystring').parse(this.search?.slice(1) ?? '') : (this.search?.slice(1) ?? null)
    this.pathname = escape(scheme ? pathname : (authority ?? '') + pathname) ?? (hostname ? '/' : null)
    this.path = (this.pathname ?? '') + (this.search ?? '') || null
    this.href = format(this)
  }
}

/** @param {any} url @param {{ auth?: boolean, search?: boolean, fragment?: boolean, unicode?: boolean }} [options] @returns {string} */
function format(url, { auth = true, search = true, fragment = true, unicode = false } = {}) {
  if (typeof url === 'string') return new Url(url).href
  if (url instanceof URL) {
    const kept = Object.assign(new URL(url), !auth && { username: '', password: '' }, !search && { search: '' }, !fragment && { hash: '' })
    return unicode ? kept.href.replace(kept.hostname, native.domainToUnicode(kept.hostname)) : kept.href
  }
  const prefixed = (/** @type {string} */ mark, /** @type {string} */ part) => (!part ? '' : part[0] === mark ? part : mark + part)
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ':') : ''
  const host = url.host ?? (url.hostname ?? '') + (url.hostname && url.port ? ':' + url.port : '')
  const slashes = url.slashes || /^(https?|wss?|ftp|file):/.test(protocol) ? '//' : ''
  const credentials = url.auth && host ? encodeURIComponent(url.auth).replaceAll('%3A', ':') + '@' : ''
  const path = native.percentEncode(slashes ? prefixed('/', url.pathname) : (url.pathname ?? ''), '?#')
  const query = url.search || (typeof url.query === 'object' ? require('./querystring').stringify(url.query) : '')
  return protocol + slashes + credentials + host + path + prefixed('?', query) + prefixed('#', url.hash)
}

/** @param {string} from @param {string} to */
function resolve(from, to) {
  const url = new URL(to, new URL(from, 'relative://'))
  return url.protocol === 'relative:' ? url.pathname + url.search + url.hash : url.href
}

/** @param {string} path */
function pathToFileURL(path) {
  const absolute = require('./path').resolve(path) + (path.length > 1 && path.endsWith('/') ? '/' : '')
  return new URL('file://' + native.percentEncode(windows ? '/' + absolute.replaceAll('\\', '/') : absolute, '%?#\\'))
}

/** @param {unknown} given @param {object} [options] */
function fileURLToPath(given, options) {
  refuseOptions(options, 'url.fileURLToPath', 'windows')
  const url = new URL(given)
  if (url.protocol !== 'file:') throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file')
  const path = native.percentDecode(url.pathname)
  return windows ? path.slice(1).replaceAll('/', '\\') : path
}

/** @param {string} domain */
const domainToASCII = (domain) => URL.parse(`http://${domain}`)?.hostname ?? ''

module.exports = {
  URL, URLSearchParams, Url, format, resolve, pathToFileURL, fileURLToPath, domainToASCII,
  domainToUnicode: (/** @type {string} */ domain) => native.domainToUnicode(domainToASCII(domain)),
  parse: (/** @type {string} */ text, parseQuery = false) => new Url(text, parseQuery),
}
