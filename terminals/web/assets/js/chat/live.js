import { t } from '../i18n.js'
import { fill, h } from '../parts/dom.js'
import { stopwatch } from '../parts/format.js'
import { updateProse } from '../parts/markup.js'
import { reasoningFold } from './items.js'

/** The reply that is coming. */
export function liveReply() {
  const thoughts = h('div.reasoning-text')
  const label = h('span')
  const reasoning = reasoningFold(label, thoughts)
  const text = h('div.prose')
  const note = h('span')
  const waiting = h('div.working', { role: 'status' }, h('span.pulse'), note)
  const node = h('article.answer.live', { hidden: true }, reasoning, text, waiting)
  return {
    node,
    /** @param {Turn | null} turn @param {boolean} busy a message awaits its answer, with or without a turn */
    show(turn, busy) {
      node.hidden = !busy || Object.keys(turn?.calls ?? {}).length > 0
      reasoning.hidden = !turn?.reasoning
      thoughts.textContent = turn?.reasoning?.trim() ?? ''
      label.textContent = turn?.content ? t('Reasoning') : t('Thinking…')
      updateProse(text, turn?.content)
      text.hidden = !turn?.content
      fill(note, turn?.notice, ' ', turn && !turn.content && stopwatch(turn.began))
    },
  }
}
