// What the engine gives the files of this library.
declare function require(file: string): any
declare const module: { exports: any }
declare const console: Record<'log' | 'warn' | 'error', (...values: unknown[]) => void>
