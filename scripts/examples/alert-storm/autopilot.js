// However many alerts a service fires, it costs one diagnosis, and one line when it recovers.
on('webhook.alert', { key: 'data.service', batch: '1m' }, async (events) => {
  const { service, status } = events.at(-1)?.data ?? {}
  if (status === (state.get(service) ?? 'resolved')) return
  state.set(service, status)
  if (status === 'resolved') return send(`${service} recovered`)
  const alerts = events.slice(-20).map((event) => event.data)
  const cause = await agent.run('Name the likely cause.', { data: alerts, tools: ['ops.logs'] })
  send(`${service}: ${events.length} alerts. ${cause}`)
})
