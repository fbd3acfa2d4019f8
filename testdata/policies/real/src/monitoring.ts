import { formatDistanceStrict, parseISO } from 'date-fns'
import { countBy } from 'lodash-es'
import { Alert, Health } from './schemas'
import { LIMITS } from './settings'
import { getFromShop } from './shop'

interface Outage {
  since: string
  checks: number
}

async function shopIsHealthy(): Promise<boolean> {
  try {
    return (await getFromShop('/health', Health)).status === 'ok'
  } catch {
    return false
  }
}

every('5s', { name: 'health' }, async ({ time }) => {
  const healthy = await shopIsHealthy()
  const outage: Outage | undefined = state.get('outage')
  if (!healthy) {
    const checks = (outage?.checks ?? 0) + 1
    state.set('outage', { since: outage?.since ?? time, checks })
    if (checks === LIMITS.failedChecks) send('The shop is down.')
  } else if (outage) {
    state.delete('outage')
    if (outage.checks >= LIMITS.failedChecks) send(`The shop is back after ${formatDistanceStrict(parseISO(outage.since), parseISO(time))}.`)
  }
})

on('webhook.alert', { key: 'data.service', batch: '1m' }, async (events) => {
  const alerts = events.map((event) => Alert.parse(event.data))
  const counts = countBy(alerts, 'severity')
  if (!counts.critical) return counts
  const cause = await agent.run('Name the likely cause in one sentence.', { data: alerts.slice(-20) })
  send(`${alerts[0].service}: ${counts.critical} critical of ${alerts.length} alerts. ${cause}`)
  return counts
})
