// The WebAssembly global. Package webassembly has the state behind each of its objects.
const native = require('./native')

class CompileError extends Error {}
class LinkError extends Error {}
class RuntimeError extends Error {}

/** @param {unknown} value */
const isObject = (value) => Object(value) === value

/** @param {any} value @param {string} name */
function unsigned(value, name) {
  const whole = Math.trunc(+value)
  if (!(whole >= 0 && whole < 2 ** 32)) throw new TypeError(`${name} must be a number from 0 to 4294967295`)
  return whole
}

/** @param {any} descriptor @returns {[initial: number, maximum: number]} with -1 for no maximum */
function limitsOf(descriptor) {
  if ((descriptor?.address ?? 'i32') !== 'i32') throw require('./errors').unavailable('A 64-bit WebAssembly memory or table', 'build for wasm32')
  const initial = unsigned(descriptor?.initial, 'initial')
  if (descriptor.maximum === undefined) return [initial, -1]
  const maximum = unsigned(descriptor.maximum, 'maximum')
  if (maximum < initial) throw new RangeError('maximum must not be less than initial')
  return [initial, maximum]
}

class Module {
  /** @param {unknown} bytes */
  constructor(bytes) {
    if (ArrayBuffer.isView(bytes)) engine.compile(this, new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength))
    else if (bytes instanceof ArrayBuffer) engine.compile(this, new Uint8Array(bytes))
    else throw new TypeError('a WebAssembly module is made from a Buffer, a typed array or an ArrayBuffer')
  }
  /** @param {Module} compiled */
  static imports(compiled) {
    return engine.imports(compiled).map(([from, name, kind]) => ({ module: from, name, kind }))
  }
  /** @param {Module} compiled */
  static exports(compiled) {
    return engine.exports(compiled).map(([name, kind]) => ({ name, kind }))
  }
  /** @param {Module} compiled @param {string} name */
  static customSections(compiled, name) {
    return engine.customSections(compiled, name)
  }
}

class Instance {
  #exports
  /** @param {Module} compiled @param {any} [imports] */
  constructor(compiled, imports) {
    if (imports !== undefined && !isObject(imports)) throw new TypeError('the imports must be an object')
    const values = engine.imports(compiled).map(([from, name]) => {
      const source = imports?.[from]
      if (isObject(source)) return source[name]
      const hint = from === 'wasi_snapshot_preview1' ? `; the class WASI of 'node:wasi' has it` : ''
      throw new TypeError(`the module imports "${name}" from "${from}", and the imports have no such object${hint}`)
    })
    this.#exports = Object.freeze(engine.instantiate(compiled, values))
  }
  get exports() {
    return this.#exports
  }
}

class Memory {
  /** @param {any} descriptor */
  constructor(descriptor) {
    if (descriptor?.shared) throw require('./errors').unavailable('A shared WebAssembly.Memory', 'use a build for one thread')
    engine.newMemory(this, ...limitsOf(descriptor))
  }
  get buffer() {
    return engine.buffer(this)
  }
  /** @param {number} pages */
  grow(pages) {
    return engine.growMemory(this, unsigned(pages, 'the number of pages'))
  }
}

class Table {
  /** @param {any} descriptor @param {unknown} [value] */
  constructor(descriptor, value) {
    engine.newTable(this, descriptor?.element, ...limitsOf(descriptor), value)
  }
  get length() {
    return engine.tableSize(this)
  }
  /** @param {number} index */
  get(index) {
    return engine.getEntry(this, unsigned(index, 'the index'))
  }
  /** @param {number} index @param {unknown} [value] */
  set(index, value) {
    engine.setEntry(this, unsigned(index, 'the index'), value)
  }
  /** @param {number} count @param {unknown} [value] */
  grow(count, value) {
    return engine.growTable(this, unsigned(count, 'the number of entries'), value)
  }
}

class Global {
  /** @param {any} descriptor @param {unknown} [value] */
  constructor(descriptor, value) {
    engine.newGlobal(this, descriptor?.value, Boolean(descriptor?.mutable), value)
  }
  get value() {
    return engine.getGlobal(this)
  }
  set value(value) {
    engine.setGlobal(this, value)
  }
  valueOf() {
    return engine.getGlobal(this)
  }
}

// These two are classes all the same, since glue code asks whether an error is an instance.
const keepInside = 'a module can catch only its own exceptions'

class Tag {
  constructor() {
    throw require('./errors').unavailable('WebAssembly.Tag', keepInside)
  }
}

class Exception {
  constructor() {
    throw require('./errors').unavailable('WebAssembly.Exception', keepInside)
  }
}

const errors = { CompileError, LinkError, RuntimeError }
const classes = { Module, Instance, Memory, Table, Global, Tag, Exception }
const engine = native.webAssembly({ ...classes, ...errors, TypeError, RangeError, WeakMap, toInt64: BigInt.asIntN.bind(BigInt, 64) })

/** @param {any} source a Response, or a promise of one */
async function download(source) {
  const response = await source
  if (typeof response?.arrayBuffer !== 'function') throw new TypeError('the source must be a Response')
  if (!response.ok) throw new TypeError(`the response for a WebAssembly module has the status ${response.status}`)
  return response.arrayBuffer()
}

/** @param {unknown} source @param {unknown} [imports] */
async function instantiate(source, imports) {
  if (source instanceof Module) return new Instance(source, imports)
  const compiled = await new Module(source)
  return { module: compiled, instance: new Instance(compiled, imports) }
}

const WebAssembly = {
  compile: async (/** @type {unknown} */ bytes) => new Module(bytes),
  /** @param {unknown} bytes */
  validate(bytes) {
    try {
      return Boolean(new Module(bytes))
    } catch (error) {
      if (error instanceof CompileError) return false
      throw error
    }
  },
  instantiate,
  compileStreaming: async (/** @type {unknown} */ source) => new Module(await download(source)),
  instantiateStreaming: async (/** @type {unknown} */ source, /** @type {unknown} */ imports) => instantiate(await download(source), imports),
}

/** @param {object} object @param {string | symbol} key @param {unknown} value */
const hide = (object, key, value) => Object.defineProperty(object, key, { value, writable: key !== Symbol.toStringTag, configurable: true })

hide(WebAssembly, Symbol.toStringTag, 'WebAssembly')
for (const [name, type] of Object.entries({ ...classes, ...errors })) {
  hide(WebAssembly, name, type)
  if (name in errors) hide(type.prototype, 'name', name)
  else hide(type.prototype, Symbol.toStringTag, `WebAssembly.${name}`)
}

module.exports = { WebAssembly, Module }
