// When a merge arrives: wait for CI, ask the owner, deploy, and check in ten minutes.
on('webhook.merged', async ({ data: { sha } }) => {
  const ci = await waitFor('webhook.ci', { match: { 'data.sha': sha }, timeout: '30m' })
  if (!ci?.data.passed) return send(`CI did not pass for ${sha}`)
  if ((await ask(`Ship ${sha}?`, { choices: ['ship', 'hold'], timeout: '2h' })) !== 'ship') return
  await tools.ops.deploy({ sha })
  await sleep('10m')
  send(await agent.run('Is the release healthy?', { tools: ['ops.logs'] }))
})

// A result that no merge is waiting for yet is kept for it, and needs no model.
on('webhook.ci', () => {})
