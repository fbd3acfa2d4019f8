// How fs asks the host, and what it makes of the answers.
const native = require('./native')

const { errno: errnos } = require('./constants')

/** @param {any} path @returns {string} */
function pathOf(path) {
  if (typeof path === 'string') return path
  if (path instanceof Uint8Array) return native.decode(path, 'utf8')
  if (path?.protocol === 'file:') return require('./url').fileURLToPath(path)
  throw require('./errors').wrongType('path', 'of type string or an instance of Buffer or URL', path)
}

/** @param {string} reason such as "ENOENT: no such file or directory" @param {string} syscall @param {string} [path] @param {string} [dest] */
function failure(reason, syscall, path, dest) {
  const code = reason.split(':')[0]
  if (!errnos[code]) return require('./errors').unavailable('fs', reason)
  const places = [path, dest].filter((place) => place !== undefined).map((place) => ` '${place}'`).join(' ->')
  return Object.assign(new Error(`${reason}, ${syscall}${places}`), { errno: -errnos[code], code, syscall }, path !== undefined && { path }, dest && { dest })
}

/**
 * @param {string} operation @param {string} syscall what Node would name in an error
 * @param {{ path?: string, from?: string, to?: string, recursive?: boolean, mode?: number, times?: number[] }} target @param {Uint8Array} [data]
 */
function ask(operation, syscall, target, data) {
  if (target.path === '') throw failure('ENOENT: no such file or directory', syscall, '')
  try {
    return (operation === 'read' ? native.callHostForBytes : native.callHost)('fs.' + operation, target, data ? native.decode(data, 'base64') : null)
  } catch (error) {
    const { message } = /** @type {Error} */ (error)
    if (operation === 'read' && message.startsWith('EISDIR')) throw failure(message, 'read')
    throw failure(message, syscall, target.path ?? target.from, target.to)
  }
}

/** @param {Function} type @param {(entry: any) => number} modeOf */
function addKindTests(type, modeOf) {
  for (const [name, bits] of Object.entries({ File: 8, Directory: 4, SymbolicLink: 10, FIFO: 1, CharacterDevice: 2, BlockDevice: 6, Socket: 12 })) {
    type.prototype['is' + name] = function () {
      return modeOf(this) >> 12 === bits
    }
  }
}

class Stats {
  mode = 0

  /** @param {Record<string, number>} info @param {boolean} [bigint] */
  constructor(info, bigint) {
    for (const [name, value] of Object.entries(info)) {
      Reflect.set(this, name, bigint ? BigInt(Math.floor(value)) : value)
      if (bigint && name.endsWith('Ms')) Reflect.set(this, name.replace('Ms', 'Ns'), BigInt(Math.round(value * 1000)) * 1000n)
      if (name.endsWith('Ms')) Reflect.set(this, name.slice(0, -'Ms'.length), new Date(Math.round(value)))
    }
  }
}
addKindTests(Stats, (stats) => Number(stats.mode))
// The host gives most of these, on most systems.
for (const name of ['atime', 'ctime', 'birthtime', 'atimeMs', 'ctimeMs', 'birthtimeMs', 'ino', 'nlink']) {
  Object.defineProperty(Stats.prototype, name, {
    get() {
      throw require('./errors').unavailable(`stats.${name}`, 'use mtime or mtimeMs')
    },
    set(value) {
      Object.defineProperty(this, name, { value, writable: true, enumerable: true, configurable: true })
    },
  })
}

/** @type {WeakMap<Dirent, number>} */
const modes = new WeakMap()

class Dirent {
  /** @param {string} name @param {string} folder @param {number} mode */
  constructor(name, folder, mode) {
    this.name = name
    this.parentPath = folder
    this.path = folder
    modes.set(this, mode)
  }
}
addKindTests(Dirent, (entry) => modes.get(entry) ?? 0)

module.exports = { pathOf, failure, ask, Stats, Dirent }
