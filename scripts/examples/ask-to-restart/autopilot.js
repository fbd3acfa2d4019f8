// The hook covers every route to the tool: this handler, the model, scripts and plugins.
hook('beforeTool', ({ name, args }) => name === 'ops.restart' && { ask: `Restart ${args.service}?` })

// The event waits for the answer, across restarts too, and then goes on from the call.
on('webhook.down', { key: 'data.service' }, async ({ data: { service } }) => {
  await tools.ops.restart({ service })
  send(`${service} was restarted.`)
})
