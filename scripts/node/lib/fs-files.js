// The functions of fs that work on whole files and folders, in their synchronous form.
const native = require('./native')
const { bytesOf, output } = require('./bytes')
const { coded, refuseOptions, unavailable, abortError } = require('./errors')
const { pathOf, failure, ask, Stats, Dirent } = require('./fs-host')

const isFolder = (mode = 0) => mode >> 12 === 4
const bitsOf = (/** @type {number | string} */ mode) => (typeof mode === 'string' ? parseInt(mode, 8) : mode) & 0o777
const umask = 0o022

/** @param {any} options an object, or an encoding @param {string} owner @param {string} refused @returns {Record<string, any>} */
function optionsOf(options, owner, refused) {
  refuseOptions(options, 'fs.' + owner, refused)
  if (options?.signal?.aborted) throw abortError(options.signal)
  return typeof options === 'string' ? { encoding: options } : (options ?? {})
}

/** @template T @param {() => T} work @param {string[]} codes the errors that yield undefined instead */
function ignoring(work, ...codes) {
  try {
    return work()
  } catch (error) {
    if (codes.includes(Reflect.get(Object(error), 'code'))) return undefined
    throw error
  }
}

/** @param {unknown} path @param {unknown} [options] */
function readFile(path, options) {
  if (path === 0 || path === '/dev/stdin') throw unavailable('Standard input', 'put the data in the script, or read a file')
  const { encoding, flag = 'r' } = optionsOf(options, 'readFile', 'mode')
  if (flag[0] !== 'r') throw unavailable(`Reading with the flag ${flag}`, 'leave it out')
  return output(ask('read', 'open', { path: pathOf(path) }), encoding)
}

/** @param {unknown} path @param {number | string} mode */
function chmod(path, mode, mask = 0) {
  ask('chmod', 'chmod', { path: pathOf(path), mode: bitsOf(mode) & ~mask })
}

/** @param {unknown} path @param {unknown[]} times of access and of change: dates, or seconds */
function utimes(path, ...times) {
  ask('utimes', 'utime', { path: pathOf(path), times: times.map((time) => Math.round(time instanceof Date ? time.getTime() : Number(time) * 1000)) })
}

/** @param {unknown} path @param {unknown} data @param {unknown} [options] @returns {void} */
function writeFile(path, data, options, usualFlag = 'w') {
  const { encoding, mode, flag = usualFlag } = optionsOf(options, 'writeFile', 'flush')
  const bytes = bytesOf(data, encoding)
  const stream = path === '/dev/stdout' ? 1 : path === '/dev/stderr' ? 2 : path
  if (stream === 1 || stream === 2) return native.print(stream, native.decode(bytes, 'utf8'))
  if (flag[0] !== 'w' && flag[0] !== 'a') throw unavailable(`Writing with the flag ${flag}`, 'use w, a or wx')
  if (pathOf(path).endsWith('/')) throw failure('EISDIR: illegal operation on a directory', 'open', pathOf(path))
  if (mode !== undefined && !exists(path)) {
    // The content must not be there before the mode is.
    writeFile(path, '', { flag })
    chmod(path, bitsOf(mode) | 0o200, umask)
    writeFile(path, bytes)
    if (!(bitsOf(mode) & 0o200)) chmod(path, mode, umask)
    return
  }
  ask(flag.includes('x') ? 'create' : flag[0] === 'a' ? 'append' : 'write', 'open', { path: pathOf(path) }, bytes)
}

/** @param {'stat' | 'lstat'} operation */
const statter = (operation) => (/** @type {unknown} */ path, /** @type {unknown} */ options = {}) => {
  const { bigint, throwIfNoEntry } = Object(options)
  const describe = () => new Stats(ask(operation, operation, { path: pathOf(path) }), bigint)
  return throwIfNoEntry === false ? ignoring(describe, 'ENOENT', 'ENOTDIR') : describe()
}
const stat = statter('stat')
const lstat = statter('lstat')

/** @param {unknown} path */
const exists = (path) => ignoring(() => stat(path), 'ENOENT', 'ENOTDIR', 'EACCES', 'EINVAL', 'ERR_INVALID_ARG_TYPE') !== undefined

/** @param {unknown} path */
function access(path, wanted = 0) {
  const { mode } = ask('stat', 'access', { path: pathOf(path) })
  if (((mode >> 6) & wanted) !== wanted) throw failure('EACCES: permission denied', 'access', pathOf(path))
}

/** @param {unknown} path @param {unknown} [options] */
function readdir(path, options) {
  const { withFileTypes, recursive, encoding } = optionsOf(options, 'readdir', 'mode')
  const { join } = require('./path')
  const found = []
  const folders = ['']
  for (const below of folders) {
    const folder = below ? join(pathOf(path), below) : pathOf(path)
    for (const [name, mode] of ask('list', 'scandir', { path: folder })) {
      const relative = below ? join(below, name) : name
      found.push(withFileTypes ? new Dirent(name, folder, mode) : encoding ? output(bytesOf(relative), encoding) : relative)
      if (recursive && isFolder(mode)) folders.push(relative)
    }
  }
  return found
}

/** @param {unknown} given @param {unknown} [options] @returns {string | undefined} the first folder that a recursive call made */
function mkdir(given, options) {
  const { recursive = false, mode } = typeof options === 'number' ? { mode: options } : Object(options)
  const { dirname } = require('./path')
  let first
  if (recursive) for (let above = pathOf(given); above !== first && !exists(above); above = dirname(above)) first = above
  ask('mkdir', 'mkdir', { path: pathOf(given), recursive })
  if (mode !== undefined && (first || !recursive)) chmod(given, mode, umask)
  return first
}

/** @param {string} prefix */
function mkdtemp(prefix) {
  const path = pathOf(prefix) + require('./random').randomUUID().slice(0, 6)
  ask('mkdir', 'mkdtemp', { path })
  return path
}

/** @param {unknown} given @param {'unlink' | 'rmdir' | 'lstat'} syscall @param {boolean} [recursive] */
function remove(given, syscall, recursive) {
  const path = pathOf(given)
  const folder = isFolder(ask('lstat', syscall, { path }).mode)
  if ((syscall === 'rmdir' || path.endsWith('/')) && !folder) throw failure('ENOTDIR: not a directory', syscall, path)
  if (syscall === 'unlink' && folder) throw failure('EISDIR: illegal operation on a directory', syscall, path)
  if (syscall === 'lstat' && folder && !recursive) {
    throw coded(Error, 'ERR_FS_EISDIR', `Path is a directory: rm returned EISDIR (is a directory) ${path}`)
  }
  ask('remove', syscall, { path, recursive: folder && recursive })
}

/** @param {unknown} from @param {unknown} to @param {number} [mode] 1 keeps an existing file */
function copyFile(from, to, mode = 0) {
  try {
    const content = readFile(from)
    const bits = bitsOf(ignoring(() => stat(from), 'EACCES')?.mode ?? 0o666) & ~umask
    // Setting a mode is a further call, which the owner may be asked about.
    writeFile(to, content, { flag: mode & 1 ? 'wx' : 'w', mode: bits === 0o644 ? undefined : bits })
  } catch (error) {
    const { message, syscall } = Object(error)
    throw syscall ? failure(message.slice(0, message.lastIndexOf(`, ${syscall}`)), 'copyfile', pathOf(from), pathOf(to)) : error
  }
}

/** @param {unknown} from @param {unknown} to @param {unknown} [options] */
function cp(from, to, options) {
  const { recursive, filter, force = true, errorOnExist } = optionsOf(options, 'cp', 'preserveTimestamps verbatimSymlinks mode')
  const { join, dirname, resolve, sep } = require('./path')
  if ((resolve(pathOf(to)) + sep).startsWith(resolve(pathOf(from)) + sep)) {
    throw coded(Error, 'ERR_FS_CP_EINVAL', `Invalid src or dest: cp returned EINVAL (cannot copy ${from} to itself, or into itself) ${to}`)
  }
  if (filter && !filter(from, to)) return
  if (!isFolder(stat(from)?.mode)) {
    mkdir(dirname(pathOf(to)), { recursive: true })
    if (force || errorOnExist || !exists(to)) copyFile(from, to, force ? 0 : 1)
    return
  }
  if (!recursive) throw coded(Error, 'ERR_FS_EISDIR', `Path is a directory: cp returned EISDIR (${from} is a directory (not copied)) ${from}`)
  const names = readdir(from)
  mkdir(to, { recursive: true })
  for (const name of names) cp(join(pathOf(from), name), join(pathOf(to), name), options)
}

/** @type {Record<string, (...args: any[]) => any>} */
const operations = {
  readFile, stat, lstat, access, readdir, mkdir, mkdtemp, copyFile, cp, utimes,
  chmod: (path, mode) => chmod(path, mode),
  writeFile: (path, data, options) => writeFile(path, data, options),
  appendFile: (path, data, options) => writeFile(path, data, options, 'a'),
  truncate: (path, size = 0) => writeFile(path, require('./bytes').join([readFile(path)], size)),
  rename: (from, to) => void ask('rename', 'rename', { from: pathOf(from), to: pathOf(to) }),
  realpath: (path) => ask('realpath', 'realpath', { path: pathOf(path) }),
  unlink: (path) => remove(path, 'unlink'),
  rmdir: (path, options) => remove(path, 'rmdir', options?.recursive),
  rm: (path, options) => ignoring(() => remove(path, 'lstat', options?.recursive), ...(options?.force ? ['ENOENT'] : [])),
}

module.exports = { operations, exists }
