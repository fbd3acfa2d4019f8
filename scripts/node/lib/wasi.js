// WASI preview 1, for a module that computes: it has arguments, variables, clocks, randomness and output, and no files.
const native = require('./native')

const [SUCCESS, BAD_DESCRIPTOR, INVALID, NOT_SUPPORTED, NOT_SEEKABLE] = [0, 8, 28, 58, 70]

/** The calls that take a descriptor, of which only the three standard ones are open. */
const onFiles =
  'fd_advise fd_allocate fd_datasync fd_fdstat_set_rights fd_filestat_set_size fd_filestat_set_times fd_pread fd_prestat_get ' +
  'fd_prestat_dir_name fd_pwrite fd_readdir fd_renumber fd_sync path_create_directory path_filestat_get path_filestat_set_times ' +
  'path_link path_open path_readlink path_remove_directory path_rename path_symlink path_unlink_file sock_accept sock_recv ' +
  'sock_send sock_shutdown'

/** What proc_exit throws to leave the module. */
class Exit extends Error {
  /** @param {number} code */
  constructor(code) {
    super(`the WASI module exited with code ${code}`)
    this.code = code
  }
}

/** @param {number} clock 0 for the time of day; the others never go back */
const nanoseconds = (clock) => (clock === 0 ? BigInt(Date.now()) * 1000000n : BigInt(Math.round(native.clock() * 1e6)) + 1n)

/** @typedef {{ view(): DataView, bytes(at: number, size: number): Uint8Array }} Guest */

/** The two calls that give a list of strings. @param {Guest} guest @param {string} name @param {string[]} list */
function listCalls(guest, name, list) {
  const texts = list.map((text) => new Uint8Array(native.encode(text + '\0', 'utf8')))
  return {
    /** @param {number} countAt @param {number} sizeAt */
    [name + '_sizes_get'](countAt, sizeAt) {
      guest.view().setUint32(countAt, texts.length, true)
      guest.view().setUint32(sizeAt, texts.reduce((sum, text) => sum + text.length, 0), true)
    },
    /** @param {number} pointersAt @param {number} at */
    [name + '_get'](pointersAt, at) {
      for (const [i, text] of texts.entries()) {
        guest.view().setUint32(pointersAt + 4 * i, at, true)
        guest.bytes(at, text.length).set(text)
        at += text.length
      }
    },
  }
}

/** @param {Guest} guest */
function streamCalls(guest) {
  // A character may be split between two writes.
  const { StringDecoder } = require('./string_decoder')
  const decoders = [null, new StringDecoder(), new StringDecoder()]
  const standard = (/** @type {number} */ fd, answer = SUCCESS) => (fd >= 0 && fd <= 2 ? answer : BAD_DESCRIPTOR)
  /** Describes a character device. @param {number} size @param {number} typeAt */
  const describe = (size, typeAt) => (/** @type {number} */ fd, /** @type {number} */ at) => {
    if (standard(fd) === SUCCESS) guest.bytes(at, size).fill(0)[typeAt] = 2
    return standard(fd)
  }
  return {
    /** @param {1 | 2} fd @param {number} partsAt @param {number} count @param {number} writtenAt */
    fd_write(fd, partsAt, count, writtenAt) {
      if (!decoders[fd]) return BAD_DESCRIPTOR
      const view = guest.view()
      let [text, written] = ['', 0]
      for (let at = partsAt; at < partsAt + 8 * count; at += 8) {
        const part = guest.bytes(view.getUint32(at, true), view.getUint32(at + 4, true))
        text += decoders[fd].write(part)
        written += part.length
      }
      native.print(fd, text)
      view.setUint32(writtenAt, written, true)
      return SUCCESS
    },
    /** Standard input is empty. @param {number} fd @param {number} _partsAt @param {number} _count @param {number} readAt */
    fd_read: (fd, _partsAt, _count, readAt) => (fd === 0 ? guest.view().setUint32(readAt, 0, true) : BAD_DESCRIPTOR),
    fd_fdstat_get: describe(24, 0),
    fd_filestat_get: describe(64, 16),
    fd_close: (/** @type {number} */ fd) => standard(fd),
    fd_fdstat_set_flags: (/** @type {number} */ fd) => standard(fd, NOT_SUPPORTED),
    fd_seek: (/** @type {number} */ fd) => standard(fd, NOT_SEEKABLE),
    fd_tell: (/** @type {number} */ fd) => standard(fd, NOT_SEEKABLE),
  }
}

/**
 * Waits for the earliest of the subscriptions. The standard streams are always ready.
 * @param {Guest} guest @param {number} wantedAt @param {number} eventsAt @param {number} count @param {number} countAt
 */
function poll(guest, wantedAt, eventsAt, count, countAt) {
  if (count === 0) return INVALID
  const view = guest.view()
  const wanted = Array.from({ length: count }, (_, i) => {
    const at = wantedAt + 48 * i
    const [id, type] = [view.getBigUint64(at, true), view.getUint8(at + 8)]
    if (type !== 0) return { id, type, wait: 0 }
    const since = view.getUint16(at + 40, true) & 1 ? nanoseconds(view.getUint32(at + 16, true)) : 0n
    return { id, type, wait: Math.max(0, Number(view.getBigUint64(at + 24, true) - since) / 1e6) }
  })
  const earliest = Math.min(...wanted.map(({ wait }) => wait))
  native.block(earliest)
  const due = wanted.filter(({ wait }) => wait === earliest)
  for (const [i, { id, type }] of due.entries()) {
    guest.bytes(eventsAt + 32 * i, 32).fill(0)[10] = type
    view.setBigUint64(eventsAt + 32 * i, id, true)
  }
  view.setUint32(countAt, due.length, true)
  return SUCCESS
}

class WASI {
  /** @type {{ buffer: ArrayBuffer } | undefined} */
  #memory

  /** @param {{ version?: string, args?: unknown[], env?: object, preopens?: object, returnOnExit?: boolean, [name: string]: unknown }} [options] */
  constructor(options = {}) {
    const { unavailable } = require('./errors')
    const { version = 'preview1', args = [], env = {}, preopens = {}, returnOnExit = true } = options
    if (version !== 'preview1') throw unavailable(`The WASI version "${version}"`, 'use "preview1"')
    const asPlugin = "pass the data through the module's memory, or run it as a plugin"
    if (Object.keys(preopens).length > 0) throw unavailable('The option "preopens" of WASI', asPlugin)
    for (const [fd, name] of ['stdin', 'stdout', 'stderr'].entries()) {
      if ((options[name] ?? fd) !== fd) throw unavailable(`The option "${name}" of WASI`, asPlugin)
    }
    const buffer = () => {
      if (!this.#memory) throw require('./errors').coded(Error, 'ERR_WASI_NOT_STARTED', 'wasi.start() or wasi.initialize() has not been called')
      return this.#memory.buffer
    }
    /** @type {Guest} */
    const guest = { view: () => new DataView(buffer()), bytes: (at, size) => new Uint8Array(buffer(), at, size) }
    /** @type {Record<string, (...args: any[]) => unknown>} Returning nothing is success. */
    this.wasiImport = {
      ...Object.fromEntries(onFiles.split(' ').map((name) => [name, () => BAD_DESCRIPTOR])),
      ...listCalls(guest, 'args', args.map(String)),
      ...listCalls(guest, 'environ', Object.entries(env).filter(([, value]) => value !== undefined).map(([name, value]) => `${name}=${value}`)),
      ...streamCalls(guest),
      clock_res_get: (clock, at) => guest.view().setBigUint64(at, clock === 0 ? 1000000n : 1000n, true),
      clock_time_get: (clock, _precision, at) => guest.view().setBigUint64(at, nanoseconds(clock), true),
      random_get: (at, size) => native.randomFill(guest.bytes(at, size)),
      poll_oneoff: (wantedAt, eventsAt, count, countAt) => poll(guest, wantedAt, eventsAt, count, countAt),
      sched_yield: () => SUCCESS,
      proc_raise: () => NOT_SUPPORTED,
      proc_exit(code) {
        if (!returnOnExit) require('./process').exit(code)
        throw new Exit(code)
      },
    }
  }

  getImportObject() {
    return { wasi_snapshot_preview1: this.wasiImport }
  }

  /** Runs a program, and returns its exit code. @param {{ exports: any }} instance */
  start(instance) {
    const { _start } = instance.exports
    if (!_start) throw new TypeError('the module exports no _start, so it is a library: call wasi.initialize(instance)')
    this.#bind(instance)
    try {
      _start()
      return 0
    } catch (error) {
      if (error instanceof Exit) return error.code
      throw error
    }
  }

  /** Readies a library for calls of its exports. @param {{ exports: any }} instance */
  initialize(instance) {
    const { _start, _initialize } = instance.exports
    if (_start) throw new TypeError('the module exports _start, so it is a program: call wasi.start(instance)')
    this.#bind(instance)
    _initialize?.()
  }

  /** @param {{ exports: any }} instance */
  #bind({ exports: { memory } }) {
    if (this.#memory) throw require('./errors').coded(Error, 'ERR_WASI_ALREADY_STARTED', 'WASI instance has already started')
    if (!memory) throw new TypeError('a WASI module must export its memory as "memory"')
    this.#memory = memory
  }
}

module.exports = { WASI }
