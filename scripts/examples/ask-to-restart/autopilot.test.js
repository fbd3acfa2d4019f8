test('restarts once, and only after a yes', (t) => {
  t.tool('ops.restart', 'ok', { acts: true })
  assert.equal(t.event('webhook.down', { service: 'api' }).status, 'waiting')
  t.advance('1h')
  assert.deepEqual(t.approvals.map((request) => request.reason), ['Restart api?'])
  assert.deepEqual(t.calls, [])

  t.approve()
  assert.deepEqual(t.calls, [{ name: 'ops.restart', args: { service: 'api' } }])
  assert.deepEqual(t.sends, ['api was restarted.'])
})

test('a no restarts nothing, and is not asked again', (t) => {
  t.tool('ops.restart', 'ok', { acts: true })
  t.event('webhook.down', { service: 'api' })
  t.deny()
  t.advance('1h')
  assert.deepEqual([t.calls, t.approvals], [[], []])
  assert.match(t.failures[0], /the owner said no/)
})
