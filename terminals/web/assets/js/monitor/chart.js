import { t } from '../i18n.js'
import { h, svg } from '../parts/dom.js'
import { count, dollars, roughClock } from '../parts/format.js'

/** The chart's two parts: events rise from the line between them, and tokens hang from it. */
const [above, below] = [70, 30]

/** @param {Bucket[]} buckets @param {'events' | 'model' | 'tokens' | 'cost'} name */
const sum = (buckets, name) => buckets.reduce((total, bucket) => total + bucket[name], 0)

/** @param {Summary} summary */
export function figures({ chart, backlog, unattended, budget, unattended_cost: costToday, cost_budget: costBudget }) {
  // An event that is still pending may yet need the model.
  const handled = Math.max(sum(chart, 'events') - backlog.pending, sum(chart, 'model'))
  const share = handled ? `${Math.floor((1000 * (handled - sum(chart, 'model'))) / handled) / 10}%` : '–'
  const cost = sum(chart, 'cost')
  /** @param {string} name @param {string} label @param {string} value @param {string} note */
  const figure = (name, label, value, note) => h('div.figure', { class: name }, h('span.muted', {}, label), h('strong', {}, value), h('small.muted', {}, note))
  return h('div.figures', {},
    figure('total', t('Events'), count(sum(chart, 'events')), t('since {0}', roughClock(chart[0].time))),
    figure('share', t('Needed no model'), share, t('{0} used the model', count(sum(chart, 'model')))),
    figure('spent', t('Tokens'), count(sum(chart, 'tokens')) + (cost > 0 ? ` · ${dollars(cost)}` : ''),
      t('budget today: {0} of {1}', count(unattended), count(budget)) + (costBudget === undefined ? '' : ` · ${dollars(costToday)} / ${dollars(costBudget)}`)),
    figure('backlog', t('In progress'), count(backlog.pending + backlog.running + backlog.waiting), t('{0} running, {1} waiting', count(backlog.running), count(backlog.waiting))),
    figure(backlog.failed ? 'failures' : '', t('Failed'), count(backlog.failed), backlog.failed ? t('to retry or drop') : t('nothing to mend')))
}

/** @param {Bucket[]} buckets */
export function chart(buckets) {
  const mostEvents = Math.max(...buckets.map((bucket) => bucket.events), 1)
  const mostTokens = Math.max(...buckets.map((bucket) => bucket.tokens), 1)
  /** @param {number} x @param {number} share of the tallest @param {string} kind */
  const bar = (x, share, kind) => {
    const height = share && Math.max(share * (kind === 'spent' ? below - 2 : above), 3)
    return svg('rect', { class: kind, x: x + 0.15, width: 0.7, y: kind === 'spent' ? above + 2 : above - height, height })
  }
  const bars = buckets.map(({ time, events, model, tokens }, x) => svg('g', {},
    svg('title', {}, t('{0}: {1} events, {2} with the model, {3} tokens', roughClock(time), events, model, tokens)),
    svg('rect', { class: 'lane', x, width: 1, height: above + below }),
    bar(x, events / mostEvents, 'rules'), bar(x, model / mostEvents, 'model'), bar(x, tokens / mostTokens, 'spent')))
  return h('div.chart', {},
    h('div.axis', {}, h('span', {}, sum(buckets, 'events') > 0 && count(mostEvents)), h('span.spent', {}, sum(buckets, 'tokens') > 0 && count(mostTokens))),
    svg('svg', { viewBox: `0 0 ${buckets.length} ${above + below}`, preserveAspectRatio: 'none', role: 'img', 'aria-label': t('Events and tokens over time') },
      bars, svg('line', { x2: buckets.length, y1: above + 1, y2: above + 1 })),
    h('div.times', {}, h('span', {}, roughClock(buckets[0].time)), h('span', {}, roughClock(buckets[buckets.length / 2].time)), h('span', {}, t('now'))))
}

export const legend = () =>
  h('div.legend', {}, h('span.rules', {}, t('Rules')), h('span.model', {}, t('Model')), h('span.spent', {}, t('Tokens')))
