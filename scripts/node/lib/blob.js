// Blob, File and FormData: the bodies that fetch can send.
const native = require('./native')
const { bytesOf, join } = require('./bytes')

/** @type {WeakMap<object, Uint8Array>} */
const contents = new WeakMap()

/** @param {any} part @returns {Uint8Array} */
const partBytes = (part) => contents.get(part) ?? bytesOf(ArrayBuffer.isView(part) || part instanceof ArrayBuffer ? part : String(part))

class Blob {
  /** @param {Iterable<unknown>} parts */
  constructor(parts = [], { type = '' } = {}) {
    const bytes = join(Array.from(parts, partBytes))
    contents.set(this, bytes)
    this.size = bytes.length
    this.type = type.toLowerCase()
  }

  async text() {
    return native.decode(partBytes(this), 'utf8')
  }

  async bytes() {
    return new Uint8Array(partBytes(this))
  }

  async arrayBuffer() {
    return new Uint8Array(partBytes(this)).buffer
  }

  /** @param {number} [start] @param {number} [end] @param {string} [type] */
  slice(start, end, type) {
    return new Blob([partBytes(this).subarray(start, end)], { type })
  }

  stream() {
    return require('./web-readable').ReadableStream.from(this.size > 0 ? [new Uint8Array(partBytes(this))] : [])
  }
}

class File extends Blob {
  /** @param {Iterable<unknown>} parts @param {string} name @param {{ type?: string, lastModified?: number }} [options] */
  constructor(parts, name, options) {
    super(parts, options)
    this.name = name
    this.lastModified = options?.lastModified ?? Date.now()
  }
}

class FormData {
  /** @type {[string, string | File][]} */
  #fields = []

  /** @param {string} name @param {unknown} value @param {string} [filename] */
  append(name, value, filename = value instanceof File ? value.name : 'blob') {
    this.#fields.push([String(name), value instanceof Blob ? new File([value], filename, { type: value.type }) : String(value)])
  }

  /** @param {string} name @param {unknown} value @param {string} [filename] */
  set(name, value, filename) {
    const at = this.#fields.findIndex((field) => field[0] === name)
    this.delete(name)
    this.append(name, value, filename)
    if (at >= 0) this.#fields.splice(at, 0, ...this.#fields.splice(-1))
  }

  /** @param {string} name */
  delete(name) {
    this.#fields = this.#fields.filter((field) => field[0] !== name)
  }

  /** @param {string} name */
  getAll(name) {
    return this.#fields.filter((field) => field[0] === name).map((field) => field[1])
  }

  /** @param {string} name */
  get(name) {
    return this.getAll(name)[0] ?? null
  }

  /** @param {string} name */
  has(name) {
    return this.get(name) !== null
  }

  /** @param {(value: string | File, name: string) => void} visit */
  forEach(visit) {
    for (const [name, value] of this) visit(value, name)
  }

  keys() {
    return this.#fields.map((field) => field[0]).values()
  }

  values() {
    return this.#fields.map((field) => field[1]).values()
  }

  entries() {
    return [...this.#fields].values()
  }

  [Symbol.iterator]() {
    return this.entries()
  }
}

/** @param {FormData} form */
function multipart(form) {
  const boundary = '----formdata-' + require('./random').randomUUID()
  const quoted = (/** @type {string} */ text) => `"${text.replaceAll('"', '%22').replaceAll('\r', '%0D').replaceAll('\n', '%0A')}"`
  const parts = [...form].flatMap(([name, value]) => {
    const file = value instanceof File ? `; filename=${quoted(value.name)}\r\nContent-Type: ${value.type || 'application/octet-stream'}` : ''
    return [`--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}${file}\r\n\r\n`, value, '\r\n']
  })
  return new Blob([...parts, `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` })
}

require('./inherit').tagTypes(Blob, File, FormData)

module.exports = { Blob, File, FormData, multipart, partBytes }
