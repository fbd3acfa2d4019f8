// Run these with: mcp-agent plugin test PLUGIN_NAME

test('a visit is counted', (t) => {
  t.event('webhook.PLUGIN_NAME', { name: 'Ada' })
  assert.deepEqual(JSON.parse(t.call('PLUGIN_NAME.greet', { name: 'Ada' })), { text: 'Hello, Ada!', visits: 1 })
})

test('a name is required', (t) => {
  assert.throws(() => t.call('PLUGIN_NAME.greet', {}), /name/)
})
