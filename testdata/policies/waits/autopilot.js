// Handlers that try the rules of waits, for autopilot.test.js.

/** @param {string} key */
const add = (key) => state.set(key, (state.get(key) ?? 0) + 1)

on('webhook.steps', async () => {
  const began = Date.now()
  const id = crypto.randomUUID()
  add('steps')
  send('before')
  emit('counted')
  await tools.ops.deploy({ id, count: state.get('shared') ?? 0 })
  await sleep('1h')
  add('steps')
  send(`after ${(Date.now() - began) / 60_000} minutes, shared is ${state.get('shared')}`)
  await tools.ops.deploy({ id, count: state.get('shared') })
  await sleep(new Date(began + 3 * 3_600_000))
  return (Date.now() - began) / 60_000
})
on('counted', () => add('emits'))
on('webhook.share', ({ data }) => state.set('shared', data))

on('webhook.await', async ({ data: { patterns, match, after, times } }) => {
  await sleep(after ?? 0)
  for (let i = 0; i < (times ?? 1); i++) {
    const event = await waitFor(patterns, { match: match ?? {}, timeout: '1h' })
    send(event ? `${event.type} ${event.data.name}` : 'timed out')
  }
})
on('webhook.handled', () => add('handled'))
otherwise(({ type }) => send(`otherwise ${type}`))

on('webhook.self', async () => {
  emit('echo', { name: 'own' })
  send((await waitFor('echo', { timeout: 1 }))?.data.name)
})

on('webhook.all', async () => {
  const options = { timeout: '1h' }
  const events = await Promise.all([waitFor('webhook.a', options), waitFor('webhook.a', options), waitFor('webhook.b', options)])
  send(events.map((event) => event?.data.name).join(' '))
})

on('webhook.race', async () => {
  const winner = await Promise.race([
    ask('Stop?', { choices: ['stop'] }).then((answer) => `asked: ${answer}`),
    waitFor('webhook.a', { timeout: '1d' }).then((event) => event?.data.name),
    sleep('1h').then(() => 'slept'),
  ])
  await sleep('1d')
  send(winner)
})

on('webhook.deadline', async () => {
  const deadline = sleep('1h')
  for (let event; (event = await Promise.race([deadline, waitFor('webhook.a', { timeout: '1d' })])); ) {
    send(event.data.name)
    await sleep('1m')
  }
  send('deadline')
})

on('webhook.hidden', async () => {
  const hidden = async () => `${await ask('Hidden?')}`
  return Promise.race([hidden(), sleep('1m').then(() => 'slept')])
})

on('webhook.forgotten', () => {
  void sleep('1m').then(() => send('later'))
})

on('webhook.ask', async ({ data }) => send(`got ${await ask('Ship?', data)}`))

on('webhook.caught', async () => {
  try {
    await sleep('1m')
  } catch {
    send('caught')
  } finally {
    send('finally')
  }
})

on('webhook.failedCall', async () => {
  const first = await tools.ops.flaky().catch(() => 'failed')
  await sleep('1m')
  send(`${first}, then ${await tools.ops.flaky()}`)
})

on('webhook.throws', async () => {
  await tools.ops.deploy({})
  await sleep('1m')
  send(await tools.ops.logs())
})

on('webhook.batch', { batch: '1m' }, async (events) => {
  await sleep('1h')
  send(events.map((event) => event.data).join(' '))
})

on('webhook.bad', ({ data }) => {
  /** @type {Record<string, () => unknown>} */
  const calls = {
    undefined: () => waitFor('a', { match: { 'data.id': data.missing }, timeout: 1 }),
    // @ts-expect-error
    timeout: () => waitFor('a', {}),
    path: () => waitFor('a', { match: { sha: 1 }, timeout: 1 }),
    // @ts-expect-error
    option: () => ask('Ship?', { options: ['a'] }),
    date: () => sleep(new Date('soon')),
    many: () => Array.from({ length: 1001 }, () => sleep(1)),
  }
  return calls[data]?.()
})

on('webhook.guest', async () => {
  const message = await waitFor('chat.message', { timeout: '1h' })
  message?.reply('heard')
  emit('rights')
})
on('rights', ({ chat, owner }) => send(chat && !owner ? "a guest's" : "the owner's"))
on('webhook.command', async () => send((await waitFor('command.done', { timeout: '1h' }))?.data.text))

on('again', async ({ data }) => {
  await sleep('1m')
  state.set('again', data)
  if (data < 20) emit('again', data + 1)
})
on('webhook.again', () => emit('again', 1))

on('webhook.post', { retry: { times: 3, backoff: '10s' } }, async () => {
  await tools.ops.deploy({})
  const response = await fetch('https://chat.example/post', { method: 'POST' })
  if (!response.ok) throw new Error(`status ${response.status}`)
  await tools.ops.flaky()
  send('posted')
})
on('run.failed', ({ data }) => {
  if (data.event.type === 'webhook.post') send(`${data.handler}: ${data.error.split('\n')[0]}`)
})

on('webhook.ttl', ({ data }) => state.set('brief', 1, data))

on('webhook.leftovers', async () => {
  const poll = async () => {
    for (let i = 0; i < 3; i++) {
      const response = await fetch('https://ci.example/status')
      if (response.ok) return response.text()
      await tools.ops.logs({ at: Date.now() })
    }
    throw new Error('down')
  }
  const first = await poll()
  await sleep('1h')
  send(`${first}, ${await poll()}, ${new Date().getUTCHours()}`)
})

on('webhook.skippedCall', async () => {
  if (!state.get('skip')) await tools.ops.flaky()
  await sleep('1h')
  send(await tools.ops.flaky())
})

on('webhook.polling', async ({ data }) => {
  const deadline = sleep('1h').then(() => 'late')
  let rounds = 0
  while ((await Promise.race([deadline, tools.ops.logs()])) !== 'late' && ++rounds < data) await sleep('25m')
  await deadline
  send(`${rounds} rounds, ${new Date().toISOString().slice(11, 16)}`)
})

on('webhook.requests', async () => {
  for (let id = 0; id < 20; id++) {
    emit('request', { id })
    await waitFor('response', { match: { 'data.id': id }, timeout: '1h' })
  }
  send('all answered')
})
on('request', ({ data }) => emit('response', data))

on('webhook.generations', () => emit('generation', 1))
on('generation', async ({ data }) => {
  if (await waitFor('webhook.handled', { timeout: '1h' })) emit('generation', data + 1)
  state.set('generation', data)
})

on('webhook.echoes', () => emit('echoes'))
on('echoes', async () => {
  emit('echo')
  await waitFor('echo', { timeout: 1 })
  emit('echoes')
})

on('webhook.guestFails', async () => {
  throw new Error((await waitFor('chat.message', { timeout: '1h' }))?.data.text)
})
on('run.failed', { name: 'rights' }, ({ data }) => {
  if (data.event.type === 'webhook.guestFails') emit('rights')
})

on('command.later', async () => {
  await tools.ops.whoAsks()
  await ask('Go on?')
  await tools.ops.whoAsks()
  await sleep('1d')
  await tools.ops.whoAsks()
})
hook('beforeTool', ({ name, owner }) => name === 'ops.whoAsks' && { args: { owner } })

on('webhook.skippedAct', { retry: { times: 1 } }, async () => {
  const { ok } = await fetch('https://ci.example/status')
  if (!ok) {
    await tools.ops.deploy({})
    throw new Error('down')
  }
  await sleep('1h')
  send(await tools.ops.deploy({}))
})

watch('inbox/*', () => {})
