// The policy decides what each event does. Whatever no rule takes goes to the model.
// A saved edit is live within a second. autopilot-api.d.ts describes the API, and `mcp-agent policy test` tests it.

// A rule costs no model call. This one uses the tool in plugins/words.js, and durable state.
on('webhook.hello', async (event) => {
  const text = String(event.data.text ?? '')
  const greetings = (state.get('greetings') ?? 0) + 1
  state.set('greetings', greetings)
  const { words } = await tools.words.count({ text })
  send(`Greeting ${greetings}, "${text}", has ${words} words.`)
  return { greetings, words }
})

// A minute of alerts from one service costs one model call.
on('webhook.alert', { key: 'data.service', batch: '1m' }, async (events) => {
  const alerts = events.slice(-20).map((event) => event.data)
  const cause = await agent.run('Name the likely cause of these alerts in one sentence.', { data: alerts })
  send(`${events[0].data.service}: ${events.length} alerts. ${cause}`)
})

// Type /ping in any chat.
on('command.ping', (event) => event.reply('pong'))
