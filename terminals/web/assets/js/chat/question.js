import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt } from '../parts/dialog.js'
import { h } from '../parts/dom.js'
import { roughClock, timeTag } from '../parts/format.js'
import { icon } from '../parts/icons.js'

/** @type {Record<string, string>} */
const endings = { withdrawn: t('Withdrawn: the handler no longer waits for an answer.'), expired: t('Timed out with no answer.') }

/** A handler's question. Its text is plain, since it often quotes an event. @param {Question} question @param {string} time */
export function questionCard(question, time) {
  const open = question.status === 'open'
  return h('article.question.card', { class: open ? 'approval' : 'outbox-message' },
    h('header', {}, icon('chat'), h('strong', {}, t('Question')), timeTag(time)),
    h('p.question-text', {}, question.text),
    open ? answerForm(question) : h('p.ending.muted', {}, endings[question.status] ?? t('Answered: {0}', question.answer ?? '')),
    open && question.due && h('small.muted', {}, t('Open until {0}', roughClock(question.due))))
}

/** @param {Question} question */
function answerForm({ id, choices }) {
  const input = h('input', { required: true, placeholder: t('Your answer'), 'aria-label': t('Your answer') })
  const controls = choices.length > 0
    ? h('fieldset', {}, choices.map((choice) => h('button', { type: 'button', onclick: () => give(choice) }, choice)))
    : h('fieldset.free', {}, input, h('button.primary', {}, t('Send')))

  /** The controls stay disabled once the answer is in, until the card is drawn as closed. @param {string} text */
  function give(text) {
    controls.disabled = true
    attempt(() => api('questions/answer', { id, text }).catch((error) => {
      controls.disabled = false
      throw error
    }))
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault()
    give(input.value)
  }
  return h('form', { autocomplete: 'off', onsubmit }, controls)
}
