const HOUR = 3_600_000
const write = (t, msgId, senderStaffId, hours = 1) =>
  t.event('webhook.dingtalk', {
    msgId, senderStaffId, conversationId: 'cid1', conversationType: '1', text: { content: '你好' },
    sessionWebhook: 'https://dingtalk.example/reply', sessionWebhookExpiredTime: Date.now() + hours * HOUR,
  })

test('the owner is answered once, and a stranger is not', (t) => {
  t.fetch('https://dingtalk.example/reply', { errcode: 0 })
  t.model('你好！')
  write(t, 'm1', 'manager1')
  write(t, 'm1', 'manager1')
  write(t, 'm2', 'stranger')
  assert.deepEqual(t.calls.map(({ args }) => JSON.parse(args.body).markdown.text), ['你好！'])
})

test('an answer waits while the address has expired', (t) => {
  t.fetch('https://dingtalk.example/reply', { errcode: 0 })
  t.model('one')
  t.model('two')
  write(t, 'm1', 'manager1', -1)
  assert.match(t.failures[0], /until the chat writes/)
  write(t, 'm2', 'manager1')
  assert.deepEqual(t.sends, ['one', 'two'])
})
