// util.parseArgs.
const { coded, refuseOptions } = require('./errors')

/** @typedef {{ type: 'string' | 'boolean', short?: string, multiple?: boolean, default?: unknown }} Option */
/** @typedef {{ args?: string[], options?: Record<string, Option>, strict?: boolean, allowPositionals?: boolean }} Config */

/** @param {string} code @param {string} message */
const refusal = (code, message) => coded(TypeError, 'ERR_PARSE_ARGS_' + code, message)

/** @param {Config} [config] */
function parseArgs(config = {}) {
  refuseOptions(config, 'util.parseArgs', 'tokens allowNegative')
  const { args = [], options = {}, strict = true, allowPositionals = !strict } = config
  /** @type {Record<string, any>} */
  const values = Object.create(null)
  const positionals = []
  const rest = [...args]
  for (let arg; (arg = rest.shift()) !== undefined; ) {
    if (arg === '--' || arg === '-' || arg[0] !== '-') {
      positionals.push(...(arg === '--' ? rest.splice(0) : [arg]))
      if (allowPositionals || positionals.length === 0) continue
      throw refusal('UNEXPECTED_POSITIONAL', `Unexpected argument '${positionals[0]}'. This command does not take positional arguments`)
    }
    const long = arg[1] === '-'
    const flag = long ? arg.split('=')[0] : arg.slice(0, 2)
    const name = long ? flag.slice(2) : (Object.keys(options).find((key) => options[key].short === flag[1]) ?? flag[1])
    const option = Object.hasOwn(options, name) ? options[name] : undefined
    if (strict && !option) throw refusal('UNKNOWN_OPTION', `Unknown option '${flag}'`)
    let attached = arg.length > flag.length ? arg.slice(flag.length + Number(long)) : undefined
    if (!long && attached && option?.type !== 'string') {
      rest.unshift('-' + attached)
      attached = undefined
    }
    const value = attached ?? (option?.type === 'string' ? rest.shift() : undefined) ?? true
    if (strict && typeof value !== option?.type) {
      throw refusal('INVALID_OPTION_VALUE', value === true ? `Option '${flag} <value>' argument missing` : `Option '${flag}' does not take an argument`)
    }
    values[name] = option?.multiple ? [...(values[name] ?? []), value] : value
  }
  for (const [name, option] of Object.entries(options)) if (option.default !== undefined) values[name] ??= option.default
  return { values, positionals }
}

module.exports = { parseArgs }
