// Open files. The host keeps nothing open, so a descriptor is a path and a position, and each call moves the whole file.
const { bytesOf, join } = require('./bytes')
const { pathOf, failure } = require('./fs-host')
const { operations: whole, exists } = require('./fs-files')

/** @type {Map<number, { path: string, flag: string, position: number, content?: Uint8Array }>} */
const open = new Map()
let lastDescriptor = 2

/** @param {number} fd @param {string} syscall */
function fileOf(fd, syscall) {
  const file = open.get(fd)
  const barred = file && !file.flag.includes('+') && (syscall === 'read' ? file.flag[0] !== 'r' : syscall === 'write' && file.flag[0] === 'r')
  if (!file || barred) throw failure('EBADF: bad file descriptor', syscall)
  return file
}

/** @param {ArrayBufferView} buffer @param {any[]} rest offset, length and position, or an object with them */
function rangeOf(buffer, rest) {
  const { offset, length, position } = rest[0] && typeof rest[0] === 'object' ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] }
  return { offset: offset ?? 0, length: length ?? buffer.byteLength - (offset ?? 0), position }
}

/** Writes O_RDWR and its like as letters. @param {number} bits @param {string} path */
function flagOf(bits, path) {
  const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = require('./constants').fs
  if (!(bits & (O_WRONLY | O_RDWR)) || (!(bits & O_CREAT) && !exists(path))) return 'r'
  if (!(bits & (O_APPEND | O_TRUNC | O_EXCL)) && exists(path)) return 'r+'
  return (bits & O_APPEND ? 'a' : 'w') + (bits & O_EXCL ? 'x' : '') + (bits & O_RDWR ? '+' : '')
}

/** @type {Record<string, (...args: any[]) => any>} */
const operations = {
  open(given, flags, mode) {
    const path = pathOf(given)
    const flag = typeof flags === 'number' ? flagOf(flags, path) : (flags ?? 'r')
    // Setting a mode is a further call, which the owner may be asked about.
    if (flag[0] !== 'r') whole.writeFile(path, '', { flag, mode: (mode & ~0o022) === 0o644 ? undefined : (mode ?? undefined) })
    else if (!exists(path)) whole.readFile(path) // for its error
    open.set(++lastDescriptor, { path, flag, position: 0 })
    return lastDescriptor
  },
  close(fd) {
    fileOf(fd, 'close')
    open.delete(fd)
  },
  fstat: (fd, options) => whole.stat(fileOf(fd, 'fstat').path, options),
  fchmod: (fd, mode) => whole.chmod(fileOf(fd, 'fchmod').path, mode),
  futimes: (fd, ...times) => whole.utimes(fileOf(fd, 'futime').path, ...times),
  ftruncate(fd, size) {
    fileOf(fd, 'write').content = undefined
    whole.truncate(fileOf(fd, 'write').path, size)
  },
  writev: (fd, parts, position) => operations.write(fd, join(parts.map((/** @type {unknown} */ part) => bytesOf(part))), { position }),
  read(fd, target, ...rest) {
    const file = fileOf(fd, 'read')
    const { offset, length, position } = rangeOf(target, rest)
    const follows = (position ?? -1) < 0
    const start = follows ? file.position : Number(position)
    // Reading a file piece by piece must not fetch it for every piece.
    if (!file.content || start >= file.content.length) file.content = bytesOf(whole.readFile(file.path))
    const piece = file.content.subarray(start, start + length)
    bytesOf(target).set(piece, offset)
    if (follows) file.position += piece.length
    return piece.length
  },
  write(fd, data, ...rest) {
    const text = typeof data === 'string'
    const all = bytesOf(data, text ? rest[1] : undefined)
    const { offset, length, position } = rangeOf(all, text ? [0, null, rest[0]] : rest)
    const bytes = all.subarray(offset, offset + length)
    if (fd === 1 || fd === 2) whole.writeFile(fd, bytes)
    else place(fileOf(fd, 'write'), bytes, position)
    return bytes.length
  },
}

/** @param {ReturnType<typeof fileOf>} file @param {Uint8Array} bytes @param {number | null | undefined} position */
function place(file, bytes, position) {
  const at = position ?? file.position
  if (file.flag[0] === 'a' || at === whole.stat(file.path).size) {
    whole.appendFile(file.path, bytes)
  } else {
    const before = whole.readFile(file.path)
    const after = join([before], Math.max(before.length, at + bytes.length))
    after.set(bytes, at)
    whole.writeFile(file.path, after)
  }
  file.content = undefined
  if (typeof position !== 'number') file.position += bytes.length
}

module.exports = { operations, pathOfDescriptor: (/** @type {number} */ fd) => fileOf(fd, 'open').path }
