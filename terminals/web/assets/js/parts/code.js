import { h } from './dom.js'
import { copyButton } from './widgets.js'

/** Longer code is not coloured. */
const mostColoured = 100_000

const keywords = new Set(`and as async await break case catch class const continue def default defer delete do done elif else enum except export
extends fi finally fn for from func function go if impl import in interface is lambda let match mut new not of or package pub raise range return
select self static struct switch then this throw try type typeof use var void while with yield`.split(/\s/))
const constants = new Set(['true', 'false', 'null', 'undefined', 'nil', 'None', 'True', 'False'])

/** @param {string} comment */
const tokens = (comment) => new RegExp(String.raw`(${comment})|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\x60[^\x60]*\x60)(:?)|\b(\d[\w.]*)|([A-Za-z_$][\w$]*)(\(?)`, 'g')
const slashComments = tokens(String.raw`//.*|/\*[^]*?(?:\*/|$)`)
const hashComments = tokens('#.*')

/**
 * Colours what most languages have in common: comments, strings, numbers, keywords and calls.
 * @param {string} code
 * @param {string} language
 * @returns {Child[]}
 */
export function colour(code, language) {
  if (code.length > mostColoured || /^(|text|txt|plain|markdown|md|html|xml|console)$/.test(language)) return [code]
  if (language === 'diff') return code.split('\n').map(diffLine)
  const pieces = []
  let end = 0
  for (const match of code.matchAll(/^(py|python|sh|shell|bash|zsh|toml|ini|ya?ml|ruby|rb|r|dockerfile)$/.test(language) ? hashComments : slashComments)) {
    const [, comment, string, colon, number, word, call] = match
    const kind = (comment && 'comment') || (string && (colon ? 'key' : 'string')) || ((number || constants.has(word)) && 'number') ||
      (keywords.has(word) && 'keyword') || (call && 'key')
    if (!kind) continue
    const text = comment ?? string ?? number ?? word
    pieces.push(code.slice(end, match.index), h('span', { class: kind }, text))
    end = match.index + text.length
  }
  return [...pieces, code.slice(end)]
}

/** @param {string} line @param {number} index */
function diffLine(line, index) {
  const heading = index < 2 && /^(---|\+\+\+) /.test(line)
  return h('span.line', { class: heading ? 'comment' : { '+': 'added', '-': 'removed', '@': 'comment' }[line[0]] }, line || ' ')
}

/** Shows the characters that would reorder or hide the text around them. @param {string} text */
export const unmask = (text) => text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`)

/** @param {string} code @param {string} language @param {string} label */
export const codeBlock = (code, language = '', label = language) =>
  h('figure.code', { class: !label && 'bare' }, h('figcaption', {}, h('span', {}, label), copyButton(() => code)), h('pre', { tabindex: 0 }, colour(unmask(code), language)))

const jsonToken = /"(?:[^"\\]|\\.)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s"{}[\],:]+/g

/** Lays JSON out without parsing it, so that large numbers and the order of keys stay. @param {string} json */
export function indent(json) {
  let depth = 0
  const line = () => `\n${'  '.repeat(depth)}`
  return (json.match(jsonToken) ?? []).map((token) => {
    if (token === '{' || token === '[') return ++depth && token + line()
    if (token === '}' || token === ']') return depth-- && line() + token
    if (token[0] === '"') return JSON.stringify(JSON.parse(token))
    return token === ',' ? token + line() : token === ':' ? ': ' : token
  }).join('')
}

/** @param {string} text @returns {unknown} undefined if it is no JSON */
export function parsed(text) {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

/** Shows a value: JSON laid out, a JSON string as its text, and anything else as it is. @param {string} text @param {string} label */
export function valueBlock(text, label) {
  const value = parsed(text)
  if (typeof value === 'string' || value === undefined) return codeBlock(value ?? text, '', label)
  return codeBlock(indent(text), 'json', label)
}

/** Shows a call's arguments. Those of several lines, such as a script, get blocks of their own. @param {string} json @param {string} label */
export function argumentBlocks(json, label) {
  if (parsed(json) === undefined) return codeBlock(json, '', label)
  /** @type {HTMLElement[]} */
  const blocks = []
  const rest = indent(json).replace(/^ {2}(".*?"): (".*"),?\n/gm, (member, name, value) => {
    const text = parsed(value)
    if (typeof text !== 'string' || !text.includes('\n')) return member
    blocks.push(codeBlock(text, name === '"code"' ? 'js' : '', String(parsed(name))))
    return ''
  })
  return [rest !== '{\n}' && codeBlock(rest.replace(/,\n\}$/, '\n}'), 'json', label), blocks]
}
