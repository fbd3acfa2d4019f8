const native = require('./native')
const { withhold } = require('./errors')

const platform = native.platform()

const os = {
  EOL: platform === 'win32' ? '\r\n' : '\n',
  platform: () => platform,
  type: () => (platform === 'win32' ? 'Windows_NT' : platform[0].toUpperCase() + platform.slice(1)),
  arch: native.arch,
  endianness: () => (new Uint8Array(Uint16Array.of(1).buffer)[0] === 1 ? 'LE' : 'BE'),
  constants: require('./constants'),
  // The sandbox is all the system that a script has. Packages put these into a User-Agent or a message's id.
  hostname: () => 'localhost',
  release: () => '0.0.0',
  networkInterfaces: () => ({}),
  availableParallelism: native.cpuCount,
  cpus: () => Array.from({ length: native.cpuCount() }, () => ({ model: 'unknown', speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } })),
  /** @returns {string} */
  tmpdir: () => native.callHost('fs.tmpdir'),
  /** @returns {string} */
  homedir: () => native.callHost('fs.homedir'),
}
withhold(
  os,
  'os',
  'userInfo version machine uptime loadavg totalmem freemem',
  'a script sees nothing of the machine; ask a tool that runs commands, if there is one',
)

module.exports = os
