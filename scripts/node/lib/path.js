const native = require('./native')

/** @param {unknown} path @returns {string} */
function checked(path, name = 'path') {
  if (typeof path !== 'string') throw require('./errors').wrongType(name, 'of type string', path)
  return path
}

/** @param {boolean} windows */
function pathsOf(windows) {
  const sep = windows ? '\\' : '/'
  /** @param {string} path */
  const unify = (path) => (windows ? checked(path).replaceAll('/', sep) : checked(path))

  /** @param {string} path */
  function rootOf(path) {
    if (!windows) return path[0] === sep ? sep : ''
    return path.slice(0, new RegExp(String.raw`^(\\\\[^\\]+\\[^\\]+|[A-Za-z]:)?\\?`).exec(unify(path))?.[0].length)
  }

  /** @param {string} path */
  const isAbsolute = (path) => unify(rootOf(checked(path))).includes(sep)

  /** Returns the root and the names below it, without dots. @param {string} path @returns {[string, string[]]} */
  function split(path) {
    const root = windows ? unify(rootOf(path)).replace(/^\\\\.*[^\\]$/, '$&\\') : rootOf(path)
    const names = []
    for (const name of unify(path).slice(root.length).split(sep)) {
      if (name === '..' && names.length > 0 && names.at(-1) !== '..') names.pop()
      else if (name !== '' && name !== '.' && (name !== '..' || !root.includes(sep))) names.push(name)
    }
    return [root, names]
  }

  /** @param {string} path */
  function normalize(path) {
    const [root, names] = split(checked(path))
    const body = names.join(sep) || (root.includes(sep) ? '' : '.')
    return root + body + (body && unify(path).endsWith(sep) ? sep : '')
  }

  /** @param {string[]} paths */
  function join(...paths) {
    const parts = paths.map(unify).filter(Boolean)
    // Only a first part that names a server makes a UNC path.
    const start = windows && /^\\\\[^\\]/.test(parts[0]) ? sep : ''
    return normalize(start + (windows ? parts.join(sep).replace(/\\+/g, sep) : parts.join(sep)))
  }

  /** @param {string[]} paths @returns {string} */
  function resolve(...paths) {
    const start = paths.findLastIndex(isAbsolute)
    const parts = start < 0 ? [native.callHost('fs.cwd'), ...paths] : paths.slice(start)
    const [root, names] = split(parts.filter(Boolean).join(sep))
    return root + names.join(sep)
  }

  /** @param {string} from @param {string} to */
  function relative(from, to) {
    const [[fromRoot, up], [toRoot, down]] = [split(resolve(from)), split(resolve(to))]
    const same = (/** @type {string} */ a, /** @type {string} */ b) => (windows ? a.toLowerCase() === b.toLowerCase() : a === b)
    if (!same(fromRoot, toRoot)) return resolve(to)
    let shared = 0
    while (shared < up.length && shared < down.length && same(up[shared], down[shared])) shared++
    return [...up.slice(shared).fill('..'), ...down.slice(shared)].join(sep)
  }

  /** @param {string} path */
  function parse(path) {
    const root = rootOf(checked(path))
    const plain = unify(path)
    let end = path.length
    while (end > root.length && plain[end - 1] === sep) end--
    const start = Math.max(plain.lastIndexOf(sep, end - 1) + 1, root.length)
    const base = path.slice(start, end)
    const dot = base === '..' ? 0 : base.lastIndexOf('.')
    const ext = dot > 0 ? base.slice(dot) : ''
    return { root, dir: start > root.length ? path.slice(0, start - 1) : root, base, ext, name: base.slice(0, base.length - ext.length) }
  }

  /** @param {Partial<ReturnType<typeof parse>>} parts */
  function format({ root = '', dir, base, name = '', ext = '' }) {
    const folder = dir || root
    return folder + (folder === root ? '' : sep) + (base || name + (ext && ext[0] !== '.' ? '.' : '') + ext)
  }

  /** @param {string} path @param {string} [suffix] */
  function basename(path, suffix) {
    const { base } = parse(path)
    if (suffix === path) return ''
    return suffix && suffix !== base && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base
  }

  return {
    sep, delimiter: windows ? ';' : ':', isAbsolute, normalize, join, resolve, relative, parse, format, basename,
    dirname: (/** @type {string} */ path) => (parse(path).dir === '/' && path[1] === '/' && !windows && parse(path).base ? '//' : parse(path).dir || '.'),
    extname: (/** @type {string} */ path) => parse(path).ext,
  }
}

const posix = pathsOf(false)
const win32 = pathsOf(true)
const flavours = { posix: Object.assign(posix, { posix, win32 }), win32: Object.assign(win32, { posix, win32 }) }

module.exports = native.platform() === 'win32' ? flavours.win32 : flavours.posix
