import { t } from '../i18n.js'
import { fill, h } from '../parts/dom.js'

/**
 * Completes slash commands.
 * @param {HTMLTextAreaElement} input
 * @param {(text: string) => void} setText
 */
export function commandMenu(input, setText) {
  const node = h('div.commands.card', { id: 'commands', role: 'listbox', hidden: true, 'aria-label': t('Commands') })
  /** @type {Command[]} */
  let commands = []
  /** @type {Command[]} */
  let matches = []
  let chosen = 0
  input.setAttribute('aria-controls', node.id)

  /** @param {Command} command */
  const complete = (command) => setText(`/${command.name} `)

  /** @param {Command[]} list @param {number} index */
  function show(list, index) {
    matches = list
    chosen = index
    node.hidden = list.length === 0
    fill(node, list.map((command, i) => h('div', {
      id: `command-${i}`, role: 'option', 'aria-selected': String(i === index),
      onmousedown: (/** @type {Event} */ event) => {
        event.preventDefault() // the focus stays in the box
        complete(command)
      },
    }, h('code', {}, `/${command.name} `, h('span.muted', {}, command.usage)), h('span.muted', {}, command.help))))
    input.setAttribute('aria-activedescendant', node.hidden ? '' : `command-${index}`)
    node.children[index]?.scrollIntoView({ block: 'nearest' })
  }

  const isTyped = (/** @type {Command} */ command) => `/${command.name}` === input.value

  return {
    node,
    /** @param {Command[]} list */
    setCommands(list) {
      commands = list
    },
    update() {
      const list = input.value ? commands.filter((command) => `/${command.name}`.startsWith(input.value)) : []
      show(list, Math.max(0, list.findIndex(isTyped)))
    },
    /** Reports whether the menu has used the key. @param {KeyboardEvent} event */
    takes(event) {
      if (matches.length === 0) return false
      const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key]
      if (step !== undefined) show(matches, (chosen + step) % matches.length)
      else if (event.key === 'Escape') show([], 0)
      else if (event.key === 'Tab' || (event.key === 'Enter' && !isTyped(matches[chosen]))) complete(matches[chosen])
      else return false
      event.preventDefault()
      return true
    },
  }
}
