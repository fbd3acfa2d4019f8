import { t } from '../i18n.js'
import { h, svg } from '../parts/dom.js'
import { costOf, count, dollars, roughClock, tokensOf } from '../parts/format.js'

/** The chart's two parts: events rise from the line between them, and tokens hang from it. */
const [above, below] = [70, 30]

/** @param {Summary} summary */
export function figures({ chart: { total, undecided }, backlog, today, budget, cost_budget: costBudget }) {
  const decided = Math.max(total.events - undecided, total.model) // deleting a session takes its events out of the first
  const share = decided ? `${Math.floor((1000 * (decided - total.model)) / decided) / 10}%` : '–'
  /** @param {string} name @param {string} label @param {string} value @param {string} note */
  const figure = (name, label, value, note) => h('div.figure', { class: name }, h('span.muted', {}, label), h('strong', {}, value), h('small.muted', {}, note))
  return h('div.figures', {},
    figure('total', t('Events'), count(total.events), t('since {0}', roughClock(total.time))),
    figure('share', t('Needed no model'), share, t('{0} used the model', count(total.model))),
    figure('spent', t('Tokens'), [count(tokensOf(total)), costOf(total)].filter(Boolean).join(' · '),
      t('budget today: {0} of {1}', count(today.unattended_tokens), count(budget)) + (costBudget === undefined ? '' : ` · ${dollars(today.unattended_cost)} / ${dollars(costBudget)}`)),
    figure('backlog', t('In progress'), count(backlog.pending + backlog.running + backlog.waiting), t('{0} running, {1} waiting', count(backlog.running), count(backlog.waiting))),
    figure('sleepers', t('Sleeping'), count(backlog.sleeping), t('in a wait')),
    figure(backlog.failed ? 'failures' : 'no-failures', t('Failed'), count(backlog.failed), backlog.failed ? t('to retry or drop') : t('nothing to mend')))
}

/** @param {Chart} chart */
export function chart({ buckets, total }) {
  const mostEvents = Math.max(...buckets.map((bucket) => bucket.events), 1)
  const mostTokens = Math.max(...buckets.map(tokensOf), 1)
  /** @param {number} x @param {number} share of the tallest @param {string} kind */
  const bar = (x, share, kind) => {
    const height = share && Math.max(share * (kind === 'spent' ? below - 2 : above), 3)
    return svg('rect', { class: kind, x: x + 0.15, width: 0.7, y: kind === 'spent' ? above + 2 : above - height, height })
  }
  const bars = buckets.map((bucket, x) => svg('g', {},
    svg('title', {}, t('{0}: {1} events, {2} with the model, {3} tokens', roughClock(bucket.time), bucket.events, bucket.model, tokensOf(bucket)), costOf(bucket) && ` · ${costOf(bucket)}`),
    svg('rect', { class: 'lane', x, width: 1, height: above + below }),
    bar(x, bucket.events / mostEvents, 'rules'), bar(x, bucket.model / mostEvents, 'model'), bar(x, tokensOf(bucket) / mostTokens, 'spent')))
  return h('div.chart', {},
    h('div.axis', {}, h('span', {}, total.events > 0 && count(mostEvents)), h('span.spent', {}, tokensOf(total) > 0 && count(mostTokens))),
    svg('svg', { viewBox: `0 0 ${buckets.length} ${above + below}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': t('Events and tokens over time') },
      bars, svg('line', { x2: buckets.length, y1: above + 1, y2: above + 1 })),
    h('div.times', {}, h('span', {}, roughClock(buckets[0].time)), h('span', {}, roughClock(buckets[Math.floor(buckets.length / 2)].time)), h('span', {}, t('now'))))
}

export const legend = () =>
  h('div.legend', {}, h('span.rules', {}, t('Rules')), h('span.model', {}, t('Model')), h('span.spent', {}, t('Tokens')))
