const native = require('./native')
const { URL } = require('./url-class')
const { URLSearchParams } = require('./search-params')
const legacy = require('./url-legacy')
const { coded, refuseOptions } = require('./errors')

const windows = native.platform() === 'win32'

/** @param {any} url @param {{ auth?: boolean, search?: boolean, fragment?: boolean, unicode?: boolean }} [options] @returns {string} */
function format(url, options) {
  if (!(url instanceof URL)) return legacy.format(url)
  const { auth = true, search = true, fragment = true, unicode = false } = options ?? {}
  const kept = Object.assign(new URL(url), !auth && { username: '', password: '' }, !search && { search: '' }, !fragment && { hash: '' })
  return unicode ? kept.href.replace(kept.hostname, native.domainToUnicode(kept.hostname)) : kept.href
}

/** @param {InstanceType<typeof URL>} url */
function urlToHttpOptions(url) {
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url
  return {
    ...url, protocol, hostname: hostname?.replace(/^\[|\]$/g, ''), hash, search, pathname, path: (pathname ?? '') + (search ?? ''), href,
    ...(port !== '' && { port: Number(port) }),
    ...((username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` }),
  }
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
  if (url.host && !windows) throw coded(TypeError, 'ERR_INVALID_FILE_URL_HOST', 'File URL host must be "localhost" or empty')
  if (/%2f/i.test(url.pathname)) throw coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', 'File URL path must not include encoded / characters')
  const path = native.percentDecode(url.pathname)
  return windows ? path.slice(1).replaceAll('/', '\\') : path
}

/** @param {string} domain */
const domainToASCII = (domain) => URL.parse(`http://${domain}`)?.hostname ?? ''

module.exports = {
  ...legacy, URL, URLSearchParams, format, urlToHttpOptions, pathToFileURL, fileURLToPath, domainToASCII,
  domainToUnicode: (/** @type {string} */ domain) => native.domainToUnicode(domainToASCII(domain)),
}
