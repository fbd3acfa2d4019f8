const { withCallback } = require('./bytes')
const { withhold } = require('./errors')
const { operations, exists } = require('./fs-files')
const { Stats, Dirent } = require('./fs-host')

/** @type {any} */
const fs = {
  constants: { F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 },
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
for (const name of ['open', 'close', 'fstat', 'read', 'write']) offer(name, (...args) => require('./fs-descriptors').operations[name](...args))
const isOpened = (/** @type {unknown} */ file) => typeof file === 'number' && file > 2
offer('readFile', (file, options) => operations.readFile(isOpened(file) ? require('./fs-descriptors').pathOfDescriptor(file) : file, options))
for (const name of ['writeFile', 'appendFile']) {
  offer(name, (file, data, options) =>
    isOpened(file) ? void fs.writeSync(file, require('./bytes').bytesOf(data, options?.encoding ?? (typeof options === 'string' ? options : undefined))) : operations[name](file, data, options))
}

for (const name of ['createReadStream', 'createWriteStream']) fs[name] = (/** @type {unknown[]} */ ...args) => Reflect.get(require('./fs-streams'), name)(...args)

withhold(fs, 'fs', 'opendir opendirSync globSync', 'use readdirSync(folder, { recursive: true })')
withhold(fs, 'fs', 'watch watchFile', 'compare statSync(path).mtimeMs')
withhold(
  fs,
  'fs',
  'chown chownSync link linkSync symlink symlinkSync readlink readlinkSync',
  'scripts make no links and change no owners; call a tool that runs commands, if there is one',
)

module.exports = fs
