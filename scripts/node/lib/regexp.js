// The flags d and v, which goja lacks.

/** Calls rewrite on each escape, class and bracket of a pattern. @param {string} source @param {(token: string) => string} rewrite */
const eachToken = (source, rewrite) => source.replace(/\\\d+|\\[^]|\[(?:\\[^]|[^\]\\])*\]|\((?:\?<[^=!][^>]*>|\?)?|\)/g, rewrite)

/**
 * Gives each group a second one that captures the rest of the input, whose length says where the first one starts.
 * @param {string} source
 */
function withMarkers(source) {
  /** @type {boolean[]} */
  const open = []
  /** @type {(string | undefined)[]} */
  const names = []
  const marked = eachToken(source, (token) => {
    if (token === ')') return open.pop() ? '))' : ')'
    if (token[0] === '\\' && Number(token.slice(1)) > 0) return '\\' + (2 * Number(token.slice(1)) - 1)
    if (token[0] !== '(') return token
    open.push(token !== '(?')
    if (token === '(?') return token
    names.push(token.slice(3, -1) || undefined)
    return token + '(?=([^]*))(?:'
  })
  return { marked, names }
}

/** @param {unknown} pattern @param {string} flags */
function makeRegExp(pattern, flags) {
  const given = pattern instanceof RegExp ? pattern.source : String(pattern)
  const [source, problem] = flags.includes('v') ? require('./native').withoutClassSets(given) : [given, '']
  if (problem) throw new SyntaxError(problem)
  const known = flags.replace('v', 'u').replace('d', '')
  const regexp = new RegExp(source, known)
  // matchAll and split work on a copy, which they make with this constructor.
  const constructor = { [Symbol.species]: function (/** @type {unknown} */ _, /** @type {string} */ others) { return makeRegExp(given, others) } }
  Object.defineProperties(regexp, { source: { value: source === given ? regexp.source : given }, flags: { value: [...flags].sort().join('') }, constructor: { value: constructor } })
  if (flags.includes('v')) Object.defineProperty(regexp, 'unicodeSets', { value: true })
  if (!flags.includes('d')) return regexp
  const { marked, names } = withMarkers(source)
  const locator = new RegExp(marked, known.replace(/[gy]/g, '') + 'y')
  /** @param {string} text */
  function exec(text) {
    const match = RegExp.prototype.exec.call(regexp, text)
    if (!match) return match
    locator.lastIndex = match.index
    const marks = locator.exec(match.input) ?? []
    const indices = match.map((group, i) => {
      const start = i === 0 ? match.index : match.input.length - marks[2 * i]?.length
      return group === undefined ? undefined : [start, start + group.length]
    })
    const groups = match.groups && Object.setPrototypeOf(Object.fromEntries(names.flatMap((name, i) => (name ? [[name, indices[i + 1]]] : []))), null)
    return Object.assign(match, { indices: Object.assign(indices, { groups }) })
  }
  return Object.defineProperties(regexp, { exec: { value: exec }, hasIndices: { value: true } })
}

module.exports = { __regexp: makeRegExp }
