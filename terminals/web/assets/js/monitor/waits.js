import { t } from '../i18n.js'
import { parsed, unmask } from '../parts/code.js'
import { clock } from '../parts/format.js'

/** @type {Record<string, string>} */
export const waitNames = { sleep: t('Sleep'), waitFor: t('Wait for an event'), ask: t('Question') }

/** What a call of sleep, waitFor or ask is about. @param {string} kind @param {string} args */
export function waitSubject(kind, args) {
  const list = parsed(args)
  if (!Array.isArray(list)) return unmask(args)
  const match = kind === 'waitFor' && list[1]?.match
  return unmask([list[0], match && JSON.stringify(match)].flat().filter(Boolean).join(' '))
}

/** @param {Wait} wait */
export function waitOutcome(wait) {
  if (wait.withdrawn) return t('Withdrawn')
  if (wait.event) return t('Took event #{0}', wait.event)
  if (wait.answer !== undefined) return t('Answered: {0}', wait.answer)
  if (wait.ended) return wait.kind === 'sleep' ? t('Over') : t('Timed out')
  return wait.due ? t('Until {0}', clock(wait.due)) : t('No timeout')
}
