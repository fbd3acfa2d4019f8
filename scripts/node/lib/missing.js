// The modules of Node that the sandbox lacks. Packages import many that they never use, so each fails only when it is called.
const native = require('./native')
const { coded, withhold } = require('./errors')

/** @type {Record<string, string>} */
const functions = {
  child_process: 'ChildProcess exec execFile execFileSync execSync fork spawn spawnSync',
  cluster: 'Worker disconnect fork on setupMaster setupPrimary',
  dgram: 'Socket createSocket',
  dns: 'Resolver getServers lookup lookupService resolve resolve4 resolve6 resolveCname resolveMx resolveNs resolveSrv resolveTxt reverse setDefaultResultOrder setServers',
  domain: 'Domain create createDomain',
  http2: 'Http2ServerRequest Http2ServerResponse connect createSecureServer createServer getDefaultSettings',
  inspector: 'Session close open url',
  net: 'BlockList Server Socket SocketAddress Stream connect createConnection createServer',
  repl: 'start',
  sqlite: 'DatabaseSync',
  test: 'after afterEach before beforeEach describe it run suite test',
  tls: 'SecureContext Server TLSSocket checkServerIdentity connect createSecureContext createServer getCiphers',
  trace_events: 'createTracing',
  tty: 'ReadStream WriteStream',
  v8: 'deserialize getHeapStatistics serialize setFlagsFromString writeHeapSnapshot',
  vm: 'Script compileFunction createContext isContext runInContext runInNewContext runInThisContext',
  worker_threads: 'BroadcastChannel Worker markAsUntransferable receiveMessageOnPort',
}

/** @param {unknown} text */
const isIP = (text) => native.ipVersion(String(text))

/** @type {Record<string, () => object>} what such a module has that needs nothing of the machine */
const working = {
  cluster: () => ({ isPrimary: true, isMaster: true, isWorker: false }),
  dns: () => ({ promises: missingModule('dns/promises') }),
  http2: () => ({ constants: {} }),
  net: () => ({ isIP, isIPv4: (/** @type {unknown} */ text) => isIP(text) === 4, isIPv6: (/** @type {unknown} */ text) => isIP(text) === 6 }),
  tty: () => ({ isatty: () => false }),
  worker_threads: () => ({ ...require('./message-channel'), isMainThread: true, parentPort: null, workerData: null, threadId: 0 }),
}

/** @type {Record<string, object>} */
const made = {}

/** @param {string} name @returns {object} */
function missingModule(name) {
  const [family] = name.split('/')
  if (!Object.hasOwn(functions, family)) throw coded(Error, 'ERR_UNKNOWN_BUILTIN_MODULE', `No such built-in module: node:${name}`)
  if (!made[name]) withhold((made[name] = working[name]?.() ?? {}), name, functions[family], native.workaround(name))
  return made[name]
}

module.exports = { missingModule }
