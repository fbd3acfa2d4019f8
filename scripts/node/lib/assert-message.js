// The messages of failed assertions.
const { inspect } = require('./inspect')

/** @param {unknown} value */
const expanded = (value) => inspect(value, { compact: false, sorted: true, depth: 1000, maxArrayLength: null, breakLength: Infinity, customInspect: false, getters: true })

/** Compares line by line, as Node 20 does. @param {string[]} actual @param {string[]} expected */
function difference(actual, expected) {
  const tail = []
  while (actual.length > 0 && expected.length > 0 && actual.at(-1) === expected.at(-1)) {
    tail.unshift('  ' + actual.pop())
    expected.pop()
  }
  // Of the lines that end both, those before the last three are shown only as far as the first.
  if (tail.length > 4) tail.splice(1, tail.length - 4, '...')
  const lines = []
  let missing = []
  for (let i = 0; i < Math.max(actual.length, expected.length); i++) {
    const [got, wanted] = [actual[i], expected[i]]
    if (got === wanted || got === wanted + ',' || got + ',' === wanted) {
      lines.push(...missing, '  ' + (got.length < wanted.length ? wanted : got))
      missing = []
      continue
    }
    if (got !== undefined) lines.push('+ ' + got)
    if (wanted !== undefined) missing.push('- ' + wanted)
  }
  return [...lines, ...missing, ...tail].join('\n')
}

/** @param {unknown} actual @param {unknown} expected @param {string} operator */
function unequal(actual, expected, operator) {
  const [got, wanted] = [expanded(actual), expanded(expected)]
  const objects = [actual, expected].filter((value) => typeof value === 'object' && value !== null).length
  let heading = operator === 'strictEqual' ? 'Expected values to be strictly equal:' : 'Expected values to be strictly deep-equal:'
  if (operator === 'strictEqual' && objects === 2) heading = 'Expected "actual" to be reference-equal to "expected":'
  if (got === wanted) return `Values have same structure but are not reference-equal:\n\n${got}\n`
  const oneLine = !got.includes('\n') && !wanted.includes('\n')
  if (oneLine && objects === 0 && got.length + wanted.length <= 12 && (actual !== 0 || expected !== 0)) return `${heading}\n\n${got} !== ${wanted}\n`
  let pointer = ''
  if (oneLine && got.length + wanted.length > 12 && got.length + wanted.length < 80 && operator === 'strictEqual' && objects < 2) {
    const at = got.split('').findIndex((char, i) => char !== wanted[i])
    if (at > 2) pointer = `\n  ${' '.repeat(at)}^`
  }
  const lines = difference(got.split('\n'), wanted.split('\n'))
  return `${heading}\n+ actual - expected${lines.includes('\n...\n') ? ' ... Lines skipped' : ''}\n\n${lines}${pointer}`
}

/** @param {unknown} actual @param {unknown} expected @param {string} operator */
function messageFor(actual, expected, operator) {
  const got = expanded(actual)
  switch (operator) {
    case 'strictEqual':
    case 'deepStrictEqual':
      return unequal(actual, expected, operator)
    case 'notStrictEqual':
      return `Expected "actual" to be strictly unequal to:${got.length > 5 ? '\n\n' : ' '}${got}`
    case 'notDeepStrictEqual':
      return `Expected "actual" not to be strictly deep-equal to:\n\n${got}${got.includes('\n') ? '\n' : ''}`
    case 'deepEqual':
      return `Expected values to be loosely deep-equal:\n\n${got}\n\nshould loosely deep-equal\n\n${expanded(expected)}`
    case 'notDeepEqual':
      return `Expected "actual" not to be loosely deep-equal to:\n\n${got}`
    case 'match':
      return `The input did not match the regular expression ${expected}. Input:\n\n${got}\n`
    case 'doesNotMatch':
      return `The input was expected to not match the regular expression ${expected}. Input:\n\n${got}\n`
    default:
      return `${got} ${operator} ${expanded(expected)}`
  }
}

module.exports = { messageFor }
