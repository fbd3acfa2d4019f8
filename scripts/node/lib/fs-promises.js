const { withPromise } = require('./bytes')
const fs = require('./fs')

/** @param {unknown} path @param {unknown[]} rest */
function open(path, ...rest) {
  const fd = fs.openSync(path, ...rest)
  const append = (/** @type {unknown} */ data, /** @type {unknown} */ options) => fs.writeFileSync(fd, data, options)
  return {
    fd,
    close: withPromise(() => fs.closeSync(fd)),
    stat: withPromise(() => fs.fstatSync(fd)),
    read: withPromise((buffer, ...args) => ({ bytesRead: fs.readSync(fd, buffer, ...args), buffer })),
    write: withPromise((buffer, ...args) => ({ bytesWritten: fs.writeSync(fd, buffer, ...args), buffer })),
    readFile: withPromise((options) => fs.readFileSync(fd, options)),
    writeFile: withPromise(append),
    appendFile: withPromise(append),
    truncate: withPromise((size) => fs.truncateSync(path, size)),
  }
}

/** @type {Record<string, unknown>} */
const promises = { constants: fs.constants }
for (const name of Object.getOwnPropertyNames(fs)) {
  if (name.endsWith('Sync') && name !== 'existsSync') promises[name.slice(0, -'Sync'.length)] = withPromise(fs[name])
}
promises.open = withPromise(open)

module.exports = promises
