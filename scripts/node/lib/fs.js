const { withCallback } = require('./bytes')
const { withhold } = require('./errors')
const { operations, exists } = require('./fs-files')
const { Stats, Dirent } = require('./fs-host')

/** @type {any} */
const fs = {
  constants: require('./constants').fs,
  existsSync: exists,
  Stats,
  Dirent,
  get promises() {
    return require('./fs-promises')
  },
}

/** @param {string} name @param {(...args: any[]) => unknown} work */
function offer(name, work) {
  fs[name + 'Sync'] = work
  fs[name] = withCallback(work)
}

for (const [name, work] of Object.entries(operations)) offer(name, work)
for (const name of ['open', 'close', 'fstat', 'fchmod', 'futimes', 'ftruncate', 'read', 'write', 'writev']) {
  offer(name, (...args) => require('./fs-descriptors').operations[name](...args))
}
// Their callbacks get the buffer too, and that of close may be left out.
for (const name of ['read', 'write', 'writev', 'close']) {
  const plain = fs[name]
  fs[name] = (/** @type {any[]} */ ...args) => {
    const callback = name === 'close' && args.length < 2 ? () => {} : args.pop()
    plain(...args, (/** @type {unknown[]} */ ...outcome) => callback(...outcome, ...(outcome[0] ? [] : args.slice(1, 2))))
  }
}
for (const realpath of [fs.realpath, fs.realpathSync]) realpath.native = realpath
fs.exists = (/** @type {unknown} */ path, /** @type {Function} */ callback) => withCallback(exists)(path, (/** @type {unknown} */ _, /** @type {boolean} */ found) => callback(found))
fs.exists[Symbol.for('nodejs.util.promisify.custom')] = require('./bytes').withPromise(exists)
const isOpened = (/** @type {unknown} */ file) => typeof file === 'number' && file > 2
offer('readFile', (file, options) => operations.readFile(isOpened(file) ? require('./fs-descriptors').pathOfDescriptor(file) : file, options))
for (const name of ['writeFile', 'appendFile']) {
  offer(name, (file, data, options) =>
    isOpened(file) ? void fs.writeSync(file, require('./bytes').bytesOf(data, options?.encoding ?? (typeof options === 'string' ? options : undefined))) : operations[name](file, data, options))
}

for (const name of ['ReadStream', 'WriteStream']) {
  const type = () => Reflect.get(require('./fs-streams'), name)
  fs['create' + name] = (/** @type {unknown[]} */ ...args) => type()(...args)
  Object.defineProperty(fs, name, { get: type, enumerable: true, configurable: true })
}

offer('opendir', (path, options) => new (require('./fs-dir').Dir)(path, options))

withhold(fs, 'fs', 'globSync', 'use readdirSync(folder, { recursive: true })')
withhold(fs, 'fs', 'watch watchFile', 'compare statSync(path).mtimeMs')
withhold(
  fs,
  'fs',
  'chown chownSync fchown fchownSync lchown lchownSync link linkSync symlink symlinkSync readlink readlinkSync',
  'scripts make no links and change no owners; call a tool that runs commands, if there is one',
)

module.exports = fs
