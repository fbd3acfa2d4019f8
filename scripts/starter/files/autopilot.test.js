test('a greeting is counted without the model', (t) => {
  t.tool('words.count', { words: 2 })
  t.event('webhook.hello', { text: 'hello world' })
  assert.deepEqual(t.sends, ['Greeting 1, "hello world", has 2 words.'])
  assert.equal(t.turns.length, 0)
})

test('a minute of alerts is one diagnosis', (t) => {
  t.model('The disk is full.')
  t.event('webhook.alert', { service: 'db', text: 'write failed' })
  t.event('webhook.alert', { service: 'db', text: 'no space left' })
  t.advance('1m')
  assert.deepEqual(t.sends, ['db: 2 alerts. The disk is full.'])
})
