// require and import, for Node's modules, npm packages and the files that a script may read.
const native = require('./native')

/** @type {Record<string, () => unknown>} the modules that are not simply a file of this library */
const parts = {
  'assert/strict': () => require('./assert').strict,
  'path/posix': () => require('./path').posix,
  'path/win32': () => require('./path').win32,
  'stream/promises': () => require('./stream').promises,
  'readline/promises': () => require('./readline'),
  console: () => console,
  constants: () => Object.assign({}, ...Object.values(require('./constants'))),
  module: () => ({
    createRequire,
    runMain: () => void load(findOwnFile('.', require('./process').argv[1]), false, main),
    builtinModules: native.moduleNames().split(' '),
    isBuiltin: (/** @type {string} */ name) => native.builtinName(name) !== '',
  }),
}

/** @type {Record<string, { exports: any }>} */
const cache = Object.create(null)
/** @type {Set<string>} the folders of the packages' files that have been loaded */
const packageFolders = new Set()
/** @type {{ id: string, exports: any }} */
const main = { id: '.', exports: {} }
/** @type {Map<unknown, (() => void)[]>} for the exports of each file that is still loading, what to bind when it is done */
const loading = new Map()
const isModule = Symbol('ES module')

/** @param {string} name */
function builtin(name) {
  if (native.workaround(name) || !native.moduleNames().split(' ').includes(name)) return require('./missing').missingModule(name)
  return parts[name]?.() ?? require('./' + name.replace('/', '-'))
}

/** @param {string} path */
const folderOf = (path) => path.slice(0, Math.max(path.lastIndexOf('/'), native.platform() === 'win32' ? path.lastIndexOf('\\') : 0, 1))

/** @param {string} specifier */
const isPath = (specifier) => specifier[0] === '.' || specifier[0] === '/' || specifier[1] === ':'

/** @param {string} folder @param {string} specifier */
function findOwnFile(folder, specifier) {
  const base = require('./path').resolve(folder, specifier)
  const isFile = (/** @type {string} */ path) => require('./fs').existsSync(path) && require('./fs').statSync(path).isFile()
  const found = ['', '.js', '.json', '.ts', '/index.js'].map((ending) => base + ending).find(isFile)
  if (!found) throw require('./errors').coded(Error, 'MODULE_NOT_FOUND', `Cannot find module '${specifier}'`)
  return found
}

/** @param {string} folder @param {string} specifier @param {boolean} importing @returns {{ path: string, packaged: boolean }} */
function find(folder, specifier, importing) {
  const fromPackage = packageFolders.has(folder)
  if (!fromPackage && isPath(specifier)) return { path: findOwnFile(folder, specifier), packaged: false }
  try {
    return { path: native.findPackageFile(fromPackage ? folder : '', specifier, importing), packaged: true }
  } catch (error) {
    // A package may load a file of the script's, such as its settings.
    if (isPath(specifier) && specifier[0] !== '.') return { path: findOwnFile(folder, specifier), packaged: false }
    throw Object.assign(/** @type {Error} */ (error), { code: importing ? 'ERR_MODULE_NOT_FOUND' : 'MODULE_NOT_FOUND' })
  }
}

/** @param {string} path @returns {Function | string} what runs a file of the script's own, or its text if it is JSON */
function evaluateOwnFile(path) {
  const text = String(require('./fs').readFileSync(path, 'utf8'))
  return path.endsWith('.json') ? text : native.evaluate(path, text)
}

/** @param {string} path @param {boolean} packaged @param {object} record becomes its module */
function load(path, packaged, record = { parent: main }) {
  if (cache[path]) return cache[path].exports
  if (path.endsWith('.wasm')) return (cache[path] = { exports: new (require('./webassembly').Module)(require('./fs').readFileSync(path)) }).exports
  const body = packaged ? native.evaluatePackageFile(path) : evaluateOwnFile(path)
  if (typeof body === 'string') return (cache[path] = { exports: JSON.parse(body[0] === '\ufeff' ? body.slice(1) : body) }).exports
  const folder = folderOf(path)
  if (packaged) packageFolders.add(folder)
  const exports = {}
  const loaded = (cache[path] = Object.assign(record, { id: path, filename: path, path: folder, exports, loaded: false, require: requireFrom(folder) }))
  /** @type {(() => void)[]} */
  const waiting = []
  loading.set(exports, waiting)
  try {
    body.call(exports, exports, loaded.require, loaded, path, folder, linker(folder, exports, () => path))
    loaded.loaded = true
  } finally {
    loading.delete(exports)
    if (!loaded.loaded) delete cache[path]
  }
  for (const bind of waiting) bind()
  return loaded.exports
}

/** @param {string} folder @param {string} specifier @param {boolean} importing @returns {any} */
function exportsOf(folder, specifier, importing) {
  if (typeof specifier !== 'string') require('./errors').expectType(specifier, 'string', 'id')
  const name = native.builtinName(specifier)
  if (name) return builtin(name)
  const { path, packaged } = find(folder, specifier, importing)
  return path.startsWith('node:') ? builtin(native.builtinName(path)) : load(path, packaged)
}

/** @param {string} folder */
function requireFrom(folder) {
  /** @param {string} specifier */
  function local(specifier) {
    const exports = exportsOf(folder, specifier, false)
    return exports?.[isModule] && 'module.exports' in exports ? exports['module.exports'] : exports
  }
  local.main = main
  local.cache = cache
  local.resolve = (/** @type {string} */ specifier) => (native.builtinName(specifier) ? specifier : find(folder, specifier, false).path)
  return local
}

/** @param {unknown} file a path or a URL */
const createRequire = (file) => requireFrom(folderOf(String(file).startsWith('file:') ? require('./url').fileURLToPath(file) : String(file)))

/** @type {Map<unknown, object>} the namespace of each module that is not an ES module, by its exports */
const namespaces = new Map()

/** @param {any} exports */
function namespaceOf(exports) {
  if (exports?.[isModule]) return exports
  if (!namespaces.has(exports)) {
    namespaces.set(exports, Object.defineProperties({}, { ...Object.getOwnPropertyDescriptors(Object(exports)), default: { value: exports, enumerable: true } }))
  }
  return namespaces.get(exports)
}

/** @param {object} exports of an ES module */
const asModule = (exports) => Object.defineProperties(exports, { [isModule]: { value: true }, __esModule: { value: true, configurable: true } })

/**
 * Makes what stands for the keyword import in a module, and what its import and export statements call.
 * @param {string} folder @param {object} exports @param {() => string} pathOf
 */
function linker(folder, exports, pathOf) {
  /** @type {object | undefined} */
  let meta
  const link = (/** @type {unknown} */ specifier) => Promise.resolve().then(() => link.import(String(specifier)))
  /** @param {string} specifier */
  link.import = (specifier) => namespaceOf(exportsOf(folder, specifier.startsWith('file:') ? require('./url').fileURLToPath(specifier) : specifier, true))
  link.same = (/** @type {object} */ namespace) => namespace
  link.asModule = asModule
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
  const urlOf = (/** @type {string} */ path) => require('./url').pathToFileURL(path).href
  const resolve = (/** @type {string} */ specifier) => urlOf(find(folder, specifier, true).path)
  const describe = (path = pathOf()) => ({ url: urlOf(path), filename: path, dirname: folderOf(path), resolve })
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
  __link: linker('.', main.exports, filename),
}
