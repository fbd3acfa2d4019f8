test('each channel has its own person on call', (t) => {
  const type = (channel_id, text) => t.event('webhook.slack', { command: '/oncall', text, channel_id, user_id: 'U1' }).result
  assert.match(type('C1', ''), /^Nobody/)
  assert.deepEqual(type('C1', 'me'), { response_type: 'in_channel', text: '<@U1> is now on call.' })
  assert.equal(type('C1', ''), '<@U1> is on call.')
  assert.match(type('C2', ''), /^Nobody/)
  assert.deepEqual(t.turns, [])
})
