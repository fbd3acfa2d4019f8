const native = require('./native')

let finished = false

const emitterMethods =
  'on once off addListener prependListener prependOnceListener removeListener removeAllListeners listeners listenerCount setMaxListeners getMaxListeners'

/** Makes an emitter that loads the module events only when something listens. @template {object} T @param {T} target */
function emitting(target) {
  const hide = (/** @type {string} */ name, /** @type {unknown} */ value) => Object.defineProperty(target, name, { value, writable: true, configurable: true })
  hide('emit', () => false)
  for (const name of emitterMethods.split(' ')) {
    hide(name, (/** @type {unknown[]} */ ...args) => {
      const emitter = require('./events').prototype
      hide('emit', emitter.emit)
      return emitter[name].apply(target, args)
    })
  }
  return target
}

/** @param {1 | 2} fd */
const stream = (fd) => emitting({
  fd,
  isTTY: undefined,
  writable: true,
  _isStdio: true,
  /** @param {string | Uint8Array} data @param {any} [encoding] @param {Function} [callback] */
  write(data, encoding, callback) {
    if (typeof encoding === 'function') [encoding, callback] = [undefined, encoding]
    if (typeof data !== 'string' && !(data instanceof Uint8Array)) {
      throw require('./errors').wrongType('chunk', 'of type string or an instance of Buffer, TypedArray, or DataView', data)
    }
    native.print(fd, typeof data === 'string' && !encoding ? data : require('./buffer').Buffer.from(data, encoding).toString())
    if (callback) native.nextTick(callback)
    return true
  },
})

/** @param {[number, number]} [since] */
function hrtime(since = [0, 0]) {
  const nanoseconds = Math.round(native.clock() * 1e6) - since[0] * 1e9 - since[1]
  return [Math.floor(nanoseconds / 1e9), nanoseconds % 1e9]
}
hrtime.bigint = () => BigInt(Math.round(native.clock() * 1e6))

/** @type {{ nextTick(callback: Function, ...args: unknown[]): void, cwd(): string, [name: string]: any }} */
const process = emitting({
  env: native.environment(),
  argv: ['node', 'script.js'],
  execArgv: [],
  title: 'node',
  version: 'v20.19.0',
  versions: { node: '20.19.0' },
  platform: native.platform(),
  arch: native.arch(),
  pid: 1,
  exitCode: undefined,
  stdout: stream(1),
  stderr: stream(2),
  hrtime,
  uptime: () => native.clock() / 1000,
  cwd: () => native.callHost('fs.cwd'),
  memoryUsage() {
    const used = native.heapSize()
    return { rss: used, heapTotal: used, heapUsed: used, external: 0, arrayBuffers: 0 }
  },
  /** @param {Function} callback @param {unknown[]} args */
  nextTick(callback, ...args) {
    if (typeof callback !== 'function') require('./errors').expectType(callback, 'function', 'callback')
    native.nextTick(() => callback(...args))
  },
  /** @param {number} [code] */
  exit(code) {
    process.exitCode = code ?? process.exitCode
    native.exit(process._finish())
  },
  /** @param {unknown} warning */
  emitWarning: (warning, type = 'Warning') => console.warn(warning instanceof Error ? String(warning) : `${type}: ${warning}`),
  release: { name: 'node' },
  features: {},
  umask: () => 0o022,
  getBuiltinModule: (/** @type {string} */ name) => (native.builtinName(name) ? require('./require').require(name) : undefined),
})

/** @param {string} name @param {PropertyDescriptor} property */
const hidden = (name, property) => Object.defineProperty(process, name, { configurable: true, ...property })

Object.defineProperty(process, Symbol.toStringTag, { value: 'process', configurable: true })

// The engine calls this at the script's end, for its exit code.
hidden('_finish', {
  value() {
    const first = !finished
    finished = true
    if (first) process.emit('exit', Number(process.exitCode ?? 0))
    return Number(process.exitCode ?? 0)
  },
})

// Packages look at these without using them, so only a use fails.
for (const [name, wayRound] of Object.entries({ chdir: 'use full paths', kill: 'end the script with process.exit()', cpuUsage: 'time the work with performance.now()' })) {
  hidden(name, { value: () => refuse(name, wayRound), writable: true })
}
const noInput = () => refuse('stdin', 'put the data in the script, or read a file')
hidden('stdin', { value: { fd: 0, on: noInput, once: noInput, read: noInput, pipe: noInput, resume: noInput, setEncoding: noInput, [Symbol.asyncIterator]: noInput } })

/** @param {string} name @param {string} wayRound */
function refuse(name, wayRound) {
  throw require('./errors').unavailable(`process.${name}`, wayRound)
}

module.exports = process
