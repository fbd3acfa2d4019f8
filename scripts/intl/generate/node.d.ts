// The little of Node's API that the generator uses.
declare module 'node:fs' {
  export function writeFileSync(path: string, data: Uint8Array): void
}
declare module 'node:zlib' {
  export function gzipSync(text: string, options: { level: number }): Uint8Array
}
declare function require(name: string): any
declare const __dirname: string
