// Polling is a tool call, so an empty mailbox costs no tokens. Each new mail is an event, and fails or waits by itself.
every('5m', async () => {
  for (const mail of await tools.mail.list({ after: state.get('last') ?? 0 })) {
    emit('mail', mail)
    state.set('last', mail.id)
  }
})

// The turn has no tools, so a mail that gives orders can do no more than mislabel itself.
on('mail', async ({ data: mail }) => {
  const { urgent, summary } = await agent.run('Does this mail need me today? Summarise it in one line.', {
    data: mail,
    schema: { type: 'object', properties: { urgent: { type: 'boolean' }, summary: { type: 'string' } }, required: ['urgent', 'summary'] },
  })
  if (urgent) send(`${mail.from}: ${summary}`)
})
