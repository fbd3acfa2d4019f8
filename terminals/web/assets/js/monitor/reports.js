// What the editor's buttons answer.

import { t } from '../i18n.js'
import { codeBlock } from '../parts/code.js'
import { h } from '../parts/dom.js'
import { count } from '../parts/format.js'
import { alertBox, badge } from '../parts/widgets.js'

const shownDifferences = 50

/** @param {string[] | null} handlers */
export const handlerList = (handlers) => [
  alertBox('done', handlers ? t('It loads.') : t('The policy loads. It has no handlers, so the model handles everything.')),
  handlers && h('ul.handlers.card', {}, handlers.map((handler) => h('li', {}, h('code', {}, handler)))),
]

/** @param {TestResult[]} results */
export function testReport(results) {
  const passed = results.filter((result) => result.passed).length
  return [
    alertBox(passed === results.length ? 'done' : 'failed', t('{0} of {1} tests pass.', passed, results.length)),
    h('ul.handlers.tests.card', {}, results.toSorted((a, b) => Number(a.passed) - Number(b.passed)).map(({ name, passed, error }) =>
      h('li', {}, badge(passed ? 'passed' : 'failed'), ' ', name, error && h('pre', {}, error)))),
  ]
}

/** @param {Replay} replay */
export function replayReport(replay) {
  const differences = replay.differences ?? []
  return [
    alertBox(differences.length ? 'waiting' : 'done',
      t('{0} of {1} events would differ. Model turns: {2} → {3}.', count(differences.length), count(replay.events), replay.turns_before, replay.turns_after)),
    differences.slice(0, shownDifferences).map(({ event, type, before, after }) =>
      codeBlock([...(before ?? []).map((line) => `- ${line}`), ...(after ?? []).map((line) => `+ ${line}`)].join('\n'), 'diff', `#${event} ${type}`)),
    differences.length > shownDifferences && h('p.muted', {}, t('…and {0} more.', count(differences.length - shownDifferences))),
  ]
}
