// A dead man's switch. End each backup with: mcp-agent emit backup '{"host": "nas"}'
// Every report pushes that host's alarm back, so the alarm goes off only when the reports stop.
on('webhook.backup', ({ data: { host } }) => {
  emit('backup.missing', { host }, { delay: '26h', key: `backup ${host}` })
})

on('backup.missing', ({ data: { host } }) => send(`${host} has not reported a backup for 26 hours.`))
