// What fs.opendir returns. The folder is listed at once.
const { asyncIterator } = require('./async-iterator')
const { withCallback, withPromise } = require('./bytes')
const { operations } = require('./fs-files')

/** @param {() => unknown} work @param {Function} [callback] */
const later = (work, callback) => (callback ? withCallback(work)(callback) : withPromise(work)())

class Dir {
  /** @type {unknown[] | undefined} undefined once closed */
  #entries

  /** @param {unknown} path @param {{ recursive?: boolean }} [options] */
  constructor(path, options) {
    this.path = path
    this.#entries = operations.readdir(path, { withFileTypes: true, recursive: options?.recursive }).reverse()
  }

  readSync() {
    if (!this.#entries) throw require('./errors').coded(Error, 'ERR_DIR_CLOSED', 'Directory handle was closed')
    return this.#entries.pop() ?? null
  }

  closeSync() {
    this.#entries = undefined
  }

  /** @param {Function} [callback] */
  read(callback) {
    return later(() => this.readSync(), callback)
  }

  /** @param {Function} [callback] */
  close(callback) {
    return later(() => this.closeSync(), callback)
  }

  [Symbol.asyncIterator]() {
    const next = async () => {
      const value = this.readSync()
      return { value, done: !value }
    }
    return asyncIterator(next, () => this.closeSync())
  }
}

module.exports = { Dir }
