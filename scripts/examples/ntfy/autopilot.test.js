const lines = (...messages) => messages.map((message) => JSON.stringify({ event: 'message', ...message })).join('\n')
const published = (t) => t.calls.filter(({ args }) => args.method === 'POST').map(({ args }) => JSON.parse(args.body).message)

test('a message is answered once, and the answer is not', (t) => {
  t.fetch('*', {})
  t.fetch('*/json?*', lines({ id: 'a', message: 'Hello?' }))
  t.model('Hello.')
  t.advance('10s')
  t.fetch('*/json?*', lines({ id: 'a', message: 'Hello?' }, { id: 'b', message: 'Hello.', tags: ['robot'] }))
  t.advance('20s')
  assert.deepEqual(t.turns, ['Hello?'])
  assert.deepEqual(published(t), ['Hello.'])
  assert.match(t.calls.at(-1).args.url, /since=b$/)
})
