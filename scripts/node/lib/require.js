// require and import, for Node's modules and for the files that a script may read.
const native = require('./native')

/** @type {Record<string, () => unknown>} the modules that are not simply a file of this library */
const parts = {
  'assert/strict': () => require('./assert').strict,
  'path/posix': () => require('./path').posix,
  'path/win32': () => require('./path').win32,
  'stream/promises': () => require('./stream').promises,
  'readline/promises': () => require('./readline'),
  console: () => console,
  module: () => ({ createRequire: () => mainRequire, runMain: () => void load(resolve('.', require('./process').argv[1]), main) }),
}
/** @type {Map<string, { exports: any }>} */
const files = new Map()
/** @type {{ id: string, exports: any }} */
const main = { id: '.', exports: {} }
/** @type {Map<unknown, (() => void)[]>} for the exports of each file that is still loading, what to bind when it is done */
const loading = new Map()
const isModule = Symbol('ES module')

/** @param {string} specifier */
function builtin(specifier) {
  let name
  try {
    name = native.checkModule(specifier)
  } catch (error) {
    throw Object.assign(/** @type {Error} */ (error), { code: 'MODULE_NOT_FOUND' })
  }
  return parts[name]?.() ?? require('./' + name.replace('/', '-'))
}

/** @param {string} folder @param {string} specifier */
function resolve(folder, specifier) {
  const base = require('./path').resolve(folder, specifier)
  const isFile = (/** @type {string} */ path) => require('./fs').existsSync(path) && require('./fs').statSync(path).isFile()
  const found = ['', '.js', '.json', '.ts', '/index.js'].map((ending) => base + ending).find(isFile)
  if (!found) throw require('./errors').coded(Error, 'MODULE_NOT_FOUND', `Cannot find module '${specifier}'`)
  return found
}

/** @param {string} path @param {object} record becomes its module */
function load(path, record = {}) {
  const known = files.get(path)
  if (known) return known.exports
  if (path.endsWith('.wasm')) return files.set(path, { exports: new (require('./webassembly').Module)(require('./fs').readFileSync(path)) }).get(path)?.exports
  const text = String(require('./fs').readFileSync(path, 'utf8'))
  const loaded = Object.assign(record, { exports: path.endsWith('.json') ? JSON.parse(text.replace('\ufeff', '')) : {} })
  files.set(path, loaded)
  if (!path.endsWith('.json')) {
    const folder = require('./path').dirname(path)
    const local = requireFrom(folder)
    const { exports } = loaded
    /** @type {(() => void)[]} */
    const waiting = []
    loading.set(exports, waiting)
    try {
      native.evaluate(path, text).call(exports, exports, local, loaded, path, folder, linker(local, exports, () => path))
    } finally {
      loading.delete(exports)
    }
    for (const bind of waiting) bind()
  }
  return loaded.exports
}

/** @param {string} folder */
function requireFrom(folder) {
  /** @param {string} specifier */
  function local(specifier) {
    const isPath = specifier[0] === '.' || specifier[0] === '/' || specifier[1] === ':'
    return isPath ? load(resolve(folder, specifier)) : builtin(specifier)
  }
  local.main = main
  local.resolve = (/** @type {string} */ specifier) => resolve(folder, specifier)
  return local
}

/** @type {Map<unknown, object>} the namespace of each module that is not an ES module, by its exports */
const namespaces = new Map()

/** @param {any} exports */
function namespaceOf(exports) {
  if (exports?.[isModule]) return exports
  if (!namespaces.has(exports)) namespaces.set(exports, Object.defineProperties({ default: exports }, Object.getOwnPropertyDescriptors(Object(exports))))
  return namespaces.get(exports)
}

/**
 * Makes what stands for the keyword import in a module, and what its import and export statements call.
 * @param {(specifier: string) => unknown} from its require @param {object} exports @param {() => string} pathOf
 */
function linker(from, exports, pathOf) {
  /** @type {object | undefined} */
  let meta
  const link = (/** @type {unknown} */ specifier) => Promise.resolve().then(() => link.import(String(specifier)))
  /** @param {string} specifier */
  link.import = (specifier) => namespaceOf(from(specifier.startsWith('file:') ? require('./url').fileURLToPath(specifier) : specifier))
  /** Sets an imported name. In a circle only functions are ready, so it is set again. @param {string} specifier @param {() => void} bind */
  link.setName = (specifier, bind) => {
    const waiting = loading.get(link.import(specifier))
    if (!waiting) return bind()
    waiting.push(bind)
    try {
      bind()
    } catch {
      // The name is not yet initialised.
    }
  }
  /** @param {string} name @param {() => unknown} get */
  link.export = (name, get) => void Object.defineProperties(exports, { [isModule]: { value: true }, [name]: { get, enumerable: true } })
  /** @param {string} specifier */
  link.exportAll = (specifier) => {
    const namespace = link.import(specifier)
    for (const name of Object.keys(namespace)) {
      if (name !== 'default' && !Object.hasOwn(exports, name)) link.export(name, () => namespace[name])
    }
  }
  const describe = (path = pathOf()) => ({ url: require('./url').pathToFileURL(path).href, filename: path, dirname: require('./path').dirname(path) })
  return Object.defineProperty(link, 'meta', { get: () => (meta ??= describe()) })
}

const mainRequire = requireFrom('.')
const filename = () => require('./path').resolve('script.js')
const dirname = () => require('./process').cwd()

module.exports = {
  require: mainRequire,
  module: main,
  exports: main.exports,
  get __filename() {
    return filename()
  },
  get __dirname() {
    return dirname()
  },
  __link: linker(mainRequire, main.exports, filename),
}
