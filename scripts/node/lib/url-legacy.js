// url.parse, url.format and url.resolve, which are older than the URL standard and also take relative addresses.
const native = require('./native')
const { coded, expectType, wrongType } = require('./errors')

const fields = ['protocol', 'slashes', 'auth', 'host', 'port', 'hostname', 'hash', 'search', 'query', 'pathname', 'path', 'href']

/** @param {string | null | undefined} protocol */
const isSlashed = (protocol) => /^(https?|wss?|ftp|gopher|file):$/.test(protocol ?? '')

/** @param {string} input */
const invalid = (input) => Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input })

/** @this {any} */
function Url() {
  for (const name of fields) this[name] = null
}

/** Reads the user, host and port at the start of the text, and returns the rest. @param {any} url @param {string} text @param {string} input */
function readAuthority(url, text, input) {
  let authority = /^[^/?#]*/.exec(text)?.[0] ?? ''
  let rest = text.slice(authority.length)
  authority = authority.replace(/[\t\n\r]/g, '')
  const at = authority.lastIndexOf('@')
  if (at >= 0) url.auth = decodeURIComponent(authority.slice(0, at))
  const host = /^[^ "%';<>\\^`{|}]*/.exec(authority.slice(at + 1))?.[0] ?? ''
  rest = authority.slice(at + 1 + host.length) + rest
  const port = /:(\d*)$/.exec(host)?.[1]
  let name = host.replace(/:\d*$/, '')
  const bracketed = name[0] === '[' && name.endsWith(']')
  if (!bracketed && name.includes(':')) [name, rest] = [name.slice(0, name.indexOf(':')), '/' + name.slice(name.indexOf(':')) + rest]
  name = name.length > 255 ? '' : name.toLowerCase()
  if (name && !bracketed) {
    if (/[^ -~]/.test(name)) name = require('./url').domainToASCII(name)
    if (!/^[^\0#%/:<>?@[\\\]^|]+$/.test(name)) throw invalid(input)
  }
  Object.assign(url, { host: name + (port ? ':' + port : ''), port: port || null, hostname: bracketed ? name.slice(1, -1) : name })
  return bracketed && rest[0] !== '/' ? '/' + rest : rest
}

/** @param {any} input @param {boolean} [parseQuery] @param {boolean} [slashesDenoteHost] @returns {any} */
function parse(input, parseQuery, slashesDenoteHost) {
  if (input instanceof Url) return input
  expectType(input, 'string', 'url')
  const url = Reflect.construct(Url, [])
  let rest = input.replace(/^[\0- \u00a0\ufeff]+|[\0- \u00a0\ufeff]+$/g, '').replace(/^[^?#]*/, (/** @type {string} */ start) => start.replaceAll('\\', '/'))
  const simple = !slashesDenoteHost && /^\/\/?(?!\/)[^\s#@]*$/.test(rest)
  url.protocol = /^[a-z\d.+-]+:/i.exec(rest)?.[0].toLowerCase() ?? null
  rest = rest.slice(url.protocol?.length ?? 0)
  if (url.protocol !== 'javascript:' && !simple) {
    if (rest.startsWith('//') && (slashesDenoteHost || url.protocol || /^\/\/[^@/]+@[^@/]+/.test(rest))) [url.slashes, rest] = [true, rest.slice(2)]
    if (url.slashes || (url.protocol && !isSlashed(url.protocol))) rest = readAuthority(url, rest, input)
    rest = rest.replace(/[\t\n\r "'<>\\^`{|}]/g, (/** @type {string} */ char) => native.percentEncode(char, char))
  }
  const [, pathname, search, hash] = /^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(rest) ?? []
  url.hash = hash ?? null
  url.search = search ?? null
  url.query = parseQuery ? require('./querystring').parse(search?.slice(1)) : (search?.slice(1) ?? null)
  url.pathname = pathname || (isSlashed(url.protocol) && url.hostname ? '/' : null)
  url.path = (url.pathname ?? '') + (search ?? '') || null
  url.href = format(url)
  return url
}

/** @param {string} mark @param {string | null | undefined} part */
const prefixed = (mark, part) => (!part ? '' : part[0] === mark ? part : mark + part)

/** @param {any} url @returns {string} */
function format(url) {
  if (typeof url === 'string') return parse(url).href
  if (typeof url !== 'object' || !url) throw wrongType('urlObject', 'one of type object or string', url)
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ':') : ''
  const name = url.hostname?.includes(':') && url.hostname[0] !== '[' ? `[${url.hostname}]` : url.hostname
  let host = url.host || (name ? name + (url.port ? ':' + url.port : '') : '')
  if (host && url.auth) host = `${encodeURIComponent(url.auth).replaceAll('%3A', ':')}@${host}`
  let path = (url.pathname || '').replace(/[#?]/g, encodeURIComponent)
  if (url.slashes || (isSlashed(protocol) && host)) [host, path] = ['//' + host, prefixed('/', path)]
  else if (protocol === 'file:') host = '//'
  const query = url.search || (typeof url.query === 'object' ? require('./querystring').stringify(url.query) : '')
  return protocol + host + path + prefixed('?', query).replaceAll('#', '%23') + prefixed('#', url.hash)
}

/** @param {string} path @param {boolean} relative keeps the ".." that lead above the start */
function withoutDots(path, relative) {
  const rooted = path[0] === '/'
  const given = path.split('/').slice(Number(rooted))
  const kept = []
  for (const name of given) {
    if (name === '..' && kept.length > 0 && kept.at(-1) !== '..') kept.pop()
    else if (name !== '.' && (name !== '..' || (relative && !rooted))) kept.push(name)
  }
  if (given.at(-1) === '.' || given.at(-1) === '..') kept.push('')
  return (rooted ? '/' : '') + kept.join('/')
}

/** Follows a link, by RFC 3986. @param {string} from @param {string} to @returns {string} */
function resolve(from, to) {
  const [base, link] = [parse(from, false, true), parse(to, false, true)]
  // Without slashes, as in mailto:a/b, what parse takes for a host is the start of the path.
  const pathOf = (/** @type {any} */ url) => (url.slashes ? (url.pathname ?? '') : format({ auth: url.auth, host: url.host }) + (url.pathname ?? ''))
  const place = (/** @type {any} */ url) => (url.slashes ? { slashes: true, auth: url.auth, host: url.host } : {})
  let path = pathOf(link)
  const result = { protocol: link.protocol ?? base.protocol, search: link.search, hash: link.hash }
  if (result.protocol !== base.protocol && !link.slashes) {
    return isSlashed(link.protocol) && link.protocol !== 'file:' ? parse(`${link.protocol}//${path.replace(/^\/+/, '') || '/'}${link.search ?? ''}${link.hash ?? ''}`).href : link.href
  }
  if (link.slashes) {
    Object.assign(result, place(link), link.host === base.host && !link.auth && result.protocol === base.protocol && { auth: base.auth })
    if (isSlashed(result.protocol) && link.host) path ||= '/'
  } else {
    Object.assign(result, place(base))
    const start = pathOf(base)
    if (!path) return format({ ...result, pathname: start, search: link.search ?? base.search })
    if (path[0] !== '/') path = (start.slice(0, start.lastIndexOf('/') + 1) || (base.slashes ? '/' : '')) + path
  }
  return format({ ...result, pathname: withoutDots(path, !result.protocol) })
}

/** @param {string} from @param {any} to */
const resolveObject = (from, to) => (from ? parse(resolve(format(from), format(to)), false, true) : to)

/** @type {Record<string, (this: any, ...args: any[]) => unknown>} */
const methods = {
  parse(input, parseQuery, slashesDenoteHost) {
    return Object.assign(this, parse(input, parseQuery, slashesDenoteHost))
  },
  format() {
    return format(this)
  },
  resolve(to) {
    return resolve(format(this), to)
  },
  resolveObject(to) {
    return resolveObject(this, to)
  },
}
Object.assign(Url.prototype, methods)

module.exports = { Url, parse, format, resolve, resolveObject }
