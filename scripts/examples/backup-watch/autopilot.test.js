test('only the host that falls silent raises the alarm', (t) => {
  t.event('webhook.backup', { host: 'laptop' })
  for (let day = 0; day < 5; day++) {
    t.event('webhook.backup', { host: 'nas' })
    t.advance('24h')
  }
  assert.deepEqual(t.sends, ['laptop has not reported a backup for 26 hours.'])
})
