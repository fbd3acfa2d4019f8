import { api } from '../api.js'
import { language, t } from '../i18n.js'
import { argumentBlocks, codeBlock, unmask } from './code.js'
import { attempt, toast } from './dialog.js'
import { fold, h, keyed } from './dom.js'
import { timeTag } from './format.js'
import { icon } from './icons.js'

/** @param {HTMLElement} parent @param {Approval[]} requests */
export function showApprovals(parent, requests) {
  keyed(parent, requests.map((request) => ({ ...request, key: request.id })), approvalCard)
}

/** Names the event whose handler asks. @param {EventName} event */
export const eventLine = ({ id, type }) => h('p.cause.muted', {}, icon('bolt'), h('a.link', { href: `#/monitor/events/${id}` }, `#${id} ${unmask(type)}`))

/** @param {Approval} request */
export function approvalCard(request) {
  /** @param {string} answer @param {string} label @param {string} [kind] */
  const choice = (answer, label, kind) => h('button', { class: kind, value: answer, onclick: () => give(answer) }, label)
  const choices = h('fieldset', {},
    choice('once', t('Allow once'), 'primary'),
    request.may_last && [Boolean(request.session) && choice('session', t('For this session')), choice('always', t('Always'))],
    choice('no', t('Deny'), 'deny'))

  /** @param {string} answer */
  async function give(answer) {
    choices.disabled = true
    await attempt(async () => {
      const outcome = await api('requests/answer', { id: request.id, answer })
      if (answer === 'session' || answer === 'always') toast(outcome)
    })
    choices.disabled = false
  }

  const args = () => argumentBlocks(request.args, t('Arguments'))
  return h('section.approval.card', { 'aria-label': t('Approval needed') },
    h('header', {}, icon('shield'), h('strong', {}, t('Approval needed')), h('code', {}, unmask(request.tool)), timeTag(request.time)),
    request.event && eventLine(request.event),
    request.guest && h('p', {}, t('A guest began this turn.')),
    request.reason && h('p', {}, (language === 'zh' && request.reason_zh) || request.reason),
    request.preview ? [codeBlock(request.preview.trimEnd(), 'diff', t('Change')), fold('args', { class: 'minor' }, [icon('chevron'), t('Arguments')], args)] : args(),
    request.may_last && request.scope && h('small.muted', {}, t('A lasting answer covers: {0}', request.scope)),
    choices)
}
