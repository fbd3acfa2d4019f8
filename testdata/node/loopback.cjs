// Preloaded with --require, this keeps servers that would listen on every interface to the loopback one.
// Passing a host to listen would make it asynchronous, and some callers read address() straight after it.
const { Server } = require('node:net')

const bind = Reflect.get(Server.prototype, '_listen2')
if (!bind) throw new Error('this version of Node cannot be kept to the loopback interface')

/** @this {import('node:net').Server} @param {string | null} address @param {number} port @param {number} family @param {unknown[]} rest */
function bindToLoopback(address, port, family, ...rest) {
  const isPipe = port < 0
  return bind.call(this, isPipe ? address : '127.0.0.1', port, isPipe ? family : 4, ...rest)
}
Reflect.set(Server.prototype, '_listen2', bindToLoopback)
