// The Go functions that this library rests on: see ../native.go, and natives.go in package engine.

type Bytes = Uint8Array | ArrayBuffer

// The VM.
export function callHost(call: string, ...args: unknown[]): any
export function callHostForBytes(call: string, ...args: unknown[]): ArrayBuffer
export function callHostAbortably(call: string, ...args: unknown[]): Promise<any>
/** Stops a host call from keeping the script alive. */
export function abandon(call: Promise<unknown>): void
export function evaluate(path: string, source: string): Function
/** The name of one of Node's modules without its prefix, or nothing. */
export function builtinName(specifier: string): string
/** What to do without a module. It is empty for those that are here. */
export function workaround(module: string): string
export function moduleNames(): string
export function findPackageFile(folder: string, specifier: string, importing: boolean): string
export function evaluatePackageFile(path: string): Function | string
export function environment(): Record<string, string>
export function exit(code: number): void
export function print(stream: 1 | 2, text: string): void
export function indent(by: number): void
export function nextTick(callback: Function): void
export function startTimer(callback: Function, milliseconds: number): object
export function sleep(milliseconds: number): void
export function holdTimer(timer: object, held: boolean): void
export function stopTimer(timer: object): void
export function randomFill(target: Uint8Array): void
export function detach(buffer: ArrayBuffer): void

// WebAssembly: see package webassembly. Each function first takes the script's object that it is about.
export function webAssembly(library: Record<string, Function>): WebAssemblyEngine
interface WebAssemblyEngine {
  compile(module: object, bytes: Uint8Array): void
  imports(module: object): [module: string, name: string, kind: string][]
  exports(module: object): [name: string, kind: string][]
  customSections(module: object, name: string): ArrayBuffer[]
  instantiate(module: object, imports: unknown[]): Record<string, unknown>
  newMemory(memory: object, initial: number, maximum: number): void
  buffer(memory: object): ArrayBuffer
  growMemory(memory: object, pages: number): number
  newTable(table: object, element: string, initial: number, maximum: number, value: unknown): void
  tableSize(table: object): number
  getEntry(table: object, index: number): unknown
  setEntry(table: object, index: number, value: unknown): void
  growTable(table: object, count: number, value: unknown): number
  newGlobal(global: object, type: string, mutable: boolean, value: unknown): void
  getGlobal(global: object): unknown
  setGlobal(global: object, value: unknown): void
}
/** Waits without running the event loop. */
export function block(milliseconds: number): void

// The machine.
/** Milliseconds since timeOrigin. */
export function clock(): number
/** The Unix time, in milliseconds, from which clock counts. */
export function timeOrigin(): number
export function platform(): string
export function arch(): string
export function cpuCount(): number
export function heapSize(): number

// Showing values.
export function classOf(value: object): string
export function isProxy(value: unknown): boolean
/** The state is 0 while pending, 1 when fulfilled and 2 when rejected. */
export function promiseState(value: unknown): [state: number, result: unknown] | undefined
export function userFrames(stack: string): string
export function width(text: string): number
export function quote(text: string): string
export function hexPairs(data: Uint8Array, limit: number): string
export function stripEscapes(text: string): string

// Bytes and text.
export function encode(text: string, encoding: string): ArrayBuffer
export function decode(data: Bytes, encoding: string): string
export function charsetName(label: string): string
export function decodeCharset(data: Uint8Array, charset: string, end: boolean): [text: string, taken: number, valid: boolean]
export function isUTF8(data: Uint8Array): boolean
export function withoutClassSets(pattern: string): [plain: string, problem: string]
export function byteLength(text: string): number
export function compare(a: Uint8Array, b: Uint8Array): number
export function indexOf(data: Uint8Array, needle: Uint8Array): number
export function lastIndexOf(data: Uint8Array, needle: Uint8Array): number

// crypto and zlib.
export function hashNames(): string
export function digest(hash: string, data: Uint8Array): ArrayBuffer
export function keyedDigest(hash: string, key: Uint8Array, data: Uint8Array): ArrayBuffer
export function pbkdf2(hash: string, password: Uint8Array, salt: Uint8Array, iterations: number, size: number): ArrayBuffer
export function hkdf(hash: string, secret: Uint8Array, salt: Uint8Array, info: Uint8Array, size: number): ArrayBuffer
export function scrypt(password: Uint8Array, salt: Uint8Array, N: number, r: number, p: number, size: number): ArrayBuffer
export function aesBlocks(mode: string, encrypt: boolean, key: Uint8Array, iv: Uint8Array, data: Uint8Array): ArrayBuffer
export function aesStream(mode: string, encrypt: boolean, key: Uint8Array, iv: Uint8Array): object
export function aesUpdate(stream: object, data: Uint8Array): ArrayBuffer
export function aesSeal(key: Uint8Array, iv: Uint8Array, plain: Uint8Array, additional: Uint8Array): ArrayBuffer
export function convertKey(data: Uint8Array, form: string): ArrayBuffer
export function generateKey(kind: string, bits: number, seed: Uint8Array): ArrayBuffer
export function keyToJWK(key: Uint8Array): string
export function keyFromJWK(json: string): ArrayBuffer
export function sign(key: Uint8Array, hash: string, scheme: string, saltLength: number, data: Uint8Array, seed: Uint8Array | null): ArrayBuffer
export function verify(key: Uint8Array, hash: string, scheme: string, saltLength: number, data: Uint8Array, signature: Uint8Array): boolean
export function rsaEncrypt(key: Uint8Array, hash: string, label: Uint8Array, data: Uint8Array, seed: Uint8Array): ArrayBuffer
export function rsaDecrypt(key: Uint8Array, hash: string, label: Uint8Array, data: Uint8Array): ArrayBuffer
export function sharedSecret(own: Uint8Array, other: Uint8Array): ArrayBuffer
export function newDeflater(format: string, level: number, dictionary: Uint8Array | null): object
export function deflate(deflater: object, data: Uint8Array, flush: boolean, last: boolean): ArrayBuffer
export function newInflater(format: string, limit: number, dictionary: Uint8Array | null): object
export function inflate(inflater: object, data: Uint8Array, last: boolean): ArrayBuffer
export function inflaterTaken(inflater: object): number
export function isCutShort(inflater: object): boolean
export function crc32(data: Uint8Array, start: number): number

// URLs.
export function ipVersion(text: string): number
export function statusTexts(): string
export function toPunycode(domain: string): string
export function fromPunycode(domain: string): string
export function parseURL(input: string, base: string): ArrayLike<string>
export function percentEncode(text: string, alsoThese: string): string
export function percentDecode(text: string): string
export function domainToUnicode(domain: string): string

// Intl. Tags are separated by spaces; options, parts and resolved options are JSON.
export function intlFormatter(kind: string, tags: string, options: string): object
export function intlFormat(formatter: object, value: string): string
export function intlParts(formatter: object | undefined, value: string): string
export function intlRange(formatter: object | undefined, from: string, to: string): string
export function intlResolved(formatter: object | undefined): string
export function intlPlural(formatter: object, value: string, ordinal: boolean): string
export function intlComparer(collator: object): (a: string, b: string) => number
export function intlText(tags: string, key: string, category: string): string
export function intlCanonical(tag: string): string
export function intlZones(): Iterable<string>
export function segment(text: string, granularity: string): ArrayLike<string>
