import { colour } from '../parts/code.js'
import { fill, h } from '../parts/dom.js'

/**
 * A text area over a coloured copy of its text.
 * @param {string} label
 * @param {() => void} changed
 */
export function codeEditor(label, changed) {
  const input = h('textarea', { spellcheck: 'false', autocapitalize: 'off', autocorrect: 'off', wrap: 'off', 'aria-label': label })
  const [copy, gutter] = [h('pre', { 'aria-hidden': 'true' }), h('pre.gutter', { 'aria-hidden': 'true' })]
  const node = h('div.editor', {}, gutter, h('div.source', {}, copy, input))
  /** After Escape, Tab leaves the editor, so that the keyboard is never trapped. */
  let leaving = false

  function paint() {
    fill(copy, colour(`${input.value}\n`, 'js'))
    gutter.textContent = input.value.split('\n').map((_, i) => i + 1).join('\n')
  }

  input.addEventListener('input', () => {
    paint()
    changed()
  })
  input.addEventListener('keydown', (event) => {
    if (event.isComposing) return
    const line = input.value.slice(0, input.selectionStart).split('\n').at(-1) ?? ''
    const indents = event.key === 'Tab' && !leaving && !event.shiftKey && input.selectionStart === input.selectionEnd
    const text = indents ? '  ' : event.key === 'Enter' && `\n${line.match(/^\s*/)}${/[{[(]$/.test(line) ? '  ' : ''}`
    leaving = event.key === 'Escape'
    if (!text) return
    event.preventDefault()
    document.execCommand('insertText', false, text) // unlike setting the value, this can be undone
  })

  return {
    node,
    get text() {
      return input.value
    },
    set text(text) {
      input.value = text
      paint()
    },
    /** @param {string} text */
    set placeholder(text) {
      input.placeholder = text
    },
    /** @param {number} line from 1 */
    select(line) {
      const lines = input.value.split('\n')
      const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0)
      input.focus({ preventScroll: true })
      input.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0))
      node.scrollTop = (line - 4) * parseFloat(getComputedStyle(input).lineHeight)
    },
  }
}
