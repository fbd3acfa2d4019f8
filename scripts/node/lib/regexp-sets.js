// The classes of the flag v, written for the flag u with alternatives and lookaheads.

// The properties of strings. Emoji are known by their shape, as in Unicode's report 51, and not by the list of those in use.
const basic = String.raw`(?:(?![#*0-9]|\p{Emoji_Presentation})\p{Emoji}\uFE0F|(?!\p{Regional_Indicator})\p{Emoji_Presentation})`
const modified = String.raw`\p{Emoji_Modifier_Base}\p{Emoji_Modifier}`
const element = `(?:${modified}|${basic})`
/** @type {Record<string, string>} */
const sequences = {
  RGI_Emoji_ZWJ_Sequence: String.raw`${element}(?:\u200D${element})+`,
  RGI_Emoji_Tag_Sequence: String.raw`\u{1F3F4}[\u{E0020}-\u{E007E}]+\u{E007F}`,
  RGI_Emoji_Flag_Sequence: String.raw`\p{Regional_Indicator}{2}`,
  Emoji_Keycap_Sequence: String.raw`[#*0-9]\uFE0F\u20E3`,
  RGI_Emoji_Modifier_Sequence: modified,
  Basic_Emoji: basic,
}
sequences.RGI_Emoji = Object.values(sequences).join('|')

const tokens = /\\[pPqu]\{(?:\\[^]|[^}\\])*\}|\\u[dD][89abAB]..\\u[dD]...|\\u....|\\x..|\\c.|\\[^]|--|&&|\[\^|[^]/gu

/** @typedef {{ chars: string, strings: string[] }} Members a pattern for one character, and those for strings, longest first */

/** @param {Members} set */
const patternOf = ({ chars, strings }) => (strings.length > 0 ? `(?:${[...strings.filter(Boolean), chars, ...(strings.includes('') ? [''] : [])].join('|')})` : chars)

/** @param {string} token */
const propertyOf = (token) => (token.startsWith('\\p{') && Object.hasOwn(sequences, token.slice(3, -1)) ? `(?:${sequences[token.slice(3, -1)]})` : undefined)

/** The flag u takes fewer escapes, and a class takes more characters as they are. @param {string} token */
const asMember = (token) => (/^(\\[&!#%,:;<=>@`~]|\^)$/.test(token) ? '\\x' + token.charCodeAt(token.length - 1).toString(16) : token)

/** @param {Members[]} sets @returns {Members} */
const union = (sets) => ({
  chars: sets.length > 0 ? `(?:${sets.map((set) => set.chars).join('|')})` : '[]',
  strings: sets.flatMap((set) => set.strings).sort((a, b) => b.length - a.length),
})

/** @param {string} source */
function withoutSets(source) {
  const rest = (source.match(tokens) ?? []).reverse()
  const invalid = (/** @type {string} */ why) => new SyntaxError(`Invalid regular expression: /${source}/v: ${why}`)

  /** @returns {Members} */
  function operand() {
    const token = rest.pop()
    if (token === undefined) throw invalid('Unterminated character class')
    if (token[0] === '[') return readClass(token === '[^')
    if (/^([\]()/{}|-]|--|&&)$/.test(token) || (token === rest.at(-1) && /^[!#$%*+,.:;<=>?@^`~]$/.test(token))) throw invalid('Invalid character in character class')
    if (token.startsWith('\\q{')) {
      return union(token.slice(3, -1).split(/(?<!\\)\|/).map((text) => {
        const classes = (text.match(tokens) ?? []).map((char) => `[${asMember(char)}]`)
        return classes.length === 1 ? { chars: classes[0], strings: [] } : { chars: '[]', strings: [classes.join('')] }
      }))
    }
    const property = propertyOf(token)
    if (property) return { chars: /\{(RGI|Basic)_Emoji\}/.test(token) ? String.raw`(?:(?!\p{Regional_Indicator})\p{Emoji_Presentation})` : '[]', strings: [property] }
    return { chars: `[${asMember(token)}${rest.at(-1) === '-' ? rest.pop() + asMember(rest.pop() ?? '') : ''}]`, strings: [] }
  }

  /** @param {Members} a @param {Members} b @param {boolean} both an intersection, rather than a difference @returns {Members} */
  function combine(a, b, both) {
    const sign = both ? '=' : '!'
    const others = b.strings.filter(Boolean).join('|') || '[]'
    const strings = a.strings.flatMap((string) => (string ? [`(?${sign}${others})${string}`] : b.strings.includes('') === both ? [''] : []))
    return { chars: `(?:(?${sign}${b.chars})${a.chars})`, strings: both && b.strings.length === 0 ? [] : strings }
  }

  /** @param {boolean} negated @returns {Members} */
  function readClass(negated) {
    const sets = rest.at(-1) === ']' ? [] : [operand()]
    const operator = rest.at(-1)
    if (operator === '--' || operator === '&&') while (rest.at(-1) === operator) sets[0] = combine(sets[0], (rest.pop(), operand()), operator === '&&')
    else while (rest.at(-1) !== ']') sets.push(operand())
    if (rest.pop() !== ']') throw invalid('Invalid set operation in character class')
    const set = union(sets)
    if (negated && set.strings.length > 0) throw invalid('Negated character class may contain strings')
    return negated ? { chars: `(?:(?!${set.chars})[^])`, strings: [] } : set
  }

  let pattern = ''
  for (let token; (token = rest.pop()) !== undefined; ) pattern += token[0] === '[' ? patternOf(readClass(token === '[^')) : (propertyOf(token) ?? token)
  return pattern
}

module.exports = { withoutSets }
