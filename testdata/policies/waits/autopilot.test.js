test('a wait commits what came before it, once, and the clock is right after it', (t) => {
  t.tool('ops.deploy', 'ok', { acts: true })
  t.event('webhook.share', 1)
  assert.equal(t.event('webhook.steps').status, 'sleeping')
  assert.deepEqual([t.state.get('steps'), t.state.get('emits'), t.sends], [1, 1, ['before']])
  t.event('webhook.share', 2)
  t.state.set('steps', 10)
  t.advance('1d')
  assert.deepEqual([t.state.get('steps'), t.state.get('emits')], [11, 1])
  assert.deepEqual(t.sends, ['before', 'after 60 minutes, shared is 2'])
  assert.deepEqual(t.calls.map((call) => call.args.count), [1, 2])
  assert.equal(t.calls[0].args.id, t.calls[1].args.id)
})

test('a sleeper frees its lane', (t) => {
  t.event('webhook.ask')
  t.event('webhook.ask')
  t.answer(t.questions[1].id, 'second')
  t.answer('first')
  assert.deepEqual(t.sends, ['got second', 'got first'])
})

test('waitFor takes the first match since its own event, early or late, and each once', (t) => {
  t.event('webhook.handled', { id: 1, name: 'too early' })
  t.event('webhook.await', { patterns: 'webhook.handled', match: { 'data.id': 1 }, after: '1m', times: 4 })
  t.event('webhook.handled', { id: 2, name: 'other' })
  t.event('webhook.handled', { id: 1, name: 'early' })
  t.event('webhook.handled', { id: '1', name: 'as text' })
  t.advance('2m')
  t.event('webhook.handled', { id: 1, name: 'late' })
  t.advance('1h')
  assert.deepEqual(t.sends, ['webhook.handled early', 'webhook.handled as text', 'webhook.handled late', 'timed out'])
  assert.equal(t.state.get('handled'), 5)
})

test('an older run finds early events after a newer one has waited in the same way', (t) => {
  t.event('webhook.await', { patterns: 'webhook.handled', after: '10m' })
  t.event('webhook.handled', { name: 'between' })
  t.event('webhook.await', { patterns: 'webhook.handled' })
  t.advance('2h')
  assert.deepEqual(t.sends, ['webhook.handled between', 'timed out'])
})

test('one event wakes every wait that it matches, and does not go to otherwise', (t) => {
  t.event('webhook.await', { patterns: 'webhook.c*' })
  t.event('webhook.await', { patterns: ['webhook.x', 'webhook.ci'], match: { 'data.list[1].on': true, 'headers.X-Kind': 'a' } })
  t.event('webhook.await', { patterns: 'webhook.ci', match: { 'data.absent': null } })
  const event = t.event('webhook.ci', { name: 'one', list: [0, { on: true }] }, { headers: { 'X-Kind': 'a' } })
  assert.equal(event.status, 'done')
  t.event('webhook.ci', { name: 'two' })
  assert.deepEqual(t.sends, ['webhook.ci one', 'webhook.ci one', 'otherwise webhook.ci'])
})

test('a run can wait for its own emit', (t) => {
  assert.equal(t.event('webhook.self').status, 'done')
  assert.deepEqual(t.sends, ['own'])
})

test('Promise.all', (t) => {
  t.event('webhook.all')
  t.event('webhook.b', { name: 'b' })
  t.event('webhook.a', { name: 'a1' })
  t.event('webhook.a', { name: 'a2' })
  assert.deepEqual(t.sends, ['a1 a2 b'])
})

test('a race keeps its winner, and withdraws its losers', (t) => {
  t.event('webhook.race')
  t.event('webhook.a', { name: 'event' })
  assert.deepEqual(t.questions, [])
  t.advance('2d')
  t.event('webhook.race')
  t.answer('STOP')
  t.event('webhook.a')
  t.advance('2d')
  t.event('webhook.race')
  t.advance('2d')
  assert.deepEqual(t.sends, ['event', 'otherwise webhook.a', 'asked: stop', 'slept'])
})

test('a loser that is raced again keeps its time', (t) => {
  t.event('webhook.deadline')
  t.advance('30m')
  t.event('webhook.a', { name: 'one' })
  t.advance('29m')
  assert.deepEqual(t.sends, ['one'])
  t.advance('1m')
  assert.deepEqual(t.sends, ['one', 'deadline'])
})

test('a loser inside an async function ends with the run', (t) => {
  t.event('webhook.hidden')
  assert.equal(t.questions.length, 1)
  t.advance('1m')
  assert.deepEqual(t.questions, [])
})

test('a wait that nothing awaits still happens', (t) => {
  t.event('webhook.forgotten')
  t.advance('1m')
  assert.deepEqual(t.sends, ['later'])
})

test('a question takes a choice, and times out', (t) => {
  t.event('webhook.ask', { choices: ['ship', 'hold'], timeout: '1h' })
  const [{ id, text, choices }] = t.questions
  assert.deepEqual([text, choices], ['Ship?', ['ship', 'hold']])
  assert.throws(() => t.answer('maybe'), /one of these answers: ship, hold/)
  t.advance('1h')
  assert.throws(() => t.answer(id, 'ship'), /timed out/)
  assert.deepEqual(t.sends, ['got null'])
})

test('no catch or finally sees the sleep', (t) => {
  t.event('webhook.caught')
  assert.deepEqual(t.sends, [])
  t.advance('1m')
  assert.deepEqual(t.sends, ['finally'])
})

test('what failed before a wait fails in the same way after it', (t) => {
  t.tool('ops.flaky', 'down', { fails: true })
  t.event('webhook.failedCall')
  t.tool('ops.flaky', 'up')
  t.advance('1m')
  assert.deepEqual(t.sends, ['failed, then up'])
  assert.equal(t.calls.length, 2)
})

test('a wait gives new tries', (t) => {
  t.tool('ops.deploy', 'ok', { acts: true })
  t.tool('ops.logs', 'down', { fails: true })
  t.event('webhook.throws')
  t.advance('61s')
  t.tool('ops.logs', 'fine')
  t.advance('1m')
  assert.deepEqual(t.sends, ['fine'])
  assert.deepEqual(t.calls.map((call) => call.name), ['ops.deploy', 'ops.logs', 'ops.logs', 'ops.logs'])
})

test('a batch keeps its events through a sleep', (t) => {
  for (const name of ['a', 'b']) t.event('webhook.batch', name)
  t.advance('1h')
  for (const name of ['c', 'd']) t.event('webhook.batch', name)
  t.advance('2h')
  assert.deepEqual(t.sends, ['a b', 'c d'])
})

for (const [name, error] of Object.entries({
  undefined: /match "data.id" is undefined/,
  timeout: /needs a timeout/,
  path: /did you mean 'data.sha'/,
  option: /no option "options"/,
  date: /valid Date/,
  many: /1,000 times.*emit/,
})) {
  test(`a bad wait names its cause: ${name}`, (t) => {
    t.event('webhook.bad', name)
    assert.match(t.failures[0], error)
    assert.match(t.failures[0], /autopilot\.js:\d+/)
  })
}

test("a guest's event gives the run a guest's rights", (t) => {
  t.event('webhook.guest')
  t.chat('hello')
  t.event('webhook.guest')
  t.chat('hello', { guest: true })
  assert.deepEqual(t.sends, ['heard', "the owner's", 'heard', "a guest's"])
})

test('a wait takes a slash command', (t) => {
  t.event('webhook.command')
  t.chat('/done at last')
  assert.deepEqual(t.sends, ['at last'])
})

test('a sleep ends a chain of emits', (t) => {
  t.event('webhook.again')
  t.advance('1h')
  assert.equal(t.state.get('again'), 20)
})

const names = (t) => t.calls.map((call) => call.name).join(' ')

test('retry makes again only what had no effect, ever less often', (t) => {
  t.tool('ops.deploy', 'ok', { acts: true })
  t.tool('ops.flaky', 'busy', { acts: true, fails: true })
  t.fetch('*', '', { status: 503 })
  t.event('webhook.post')
  t.fetch('*', '')
  t.advance('29s')
  assert.equal(names(t), 'ops.deploy fetch fetch ops.flaky')
  t.tool('ops.flaky', 'ok', { acts: true })
  t.advance('1s')
  assert.equal(names(t), 'ops.deploy fetch fetch ops.flaky ops.flaky')
  assert.deepEqual(t.sends, ['posted'])
})

for (const [status, posts] of [[429, 4], [500, 1], [502, 1], [404, 1]]) {
  test(`a POST that is answered ${status} is made ${posts} times, and run.failed hears`, (t) => {
    t.tool('ops.deploy', 'ok', { acts: true })
    t.fetch('*', '', { status })
    t.event('webhook.post')
    t.advance('1h')
    assert.equal(names(t), `ops.deploy${' fetch'.repeat(posts)}`)
    assert.deepEqual(t.sends, [`on webhook.post: Error: status ${status}`])
    assert.equal(t.failures.length, 1)
  })
}

test('a ttl ends a key, and each set replaces it', (t) => {
  t.event('webhook.ttl', { ttl: '1h' })
  t.advance('59m')
  t.event('webhook.ttl', { ttl: '1h' })
  t.advance('59m')
  assert.equal(t.state.get('brief'), 1)
  t.advance('1m')
  assert.deepEqual(t.state.keys('brief'), [])
  t.event('webhook.ttl', { ttl: '1h' })
  t.event('webhook.ttl', {})
  t.advance('1d')
  assert.equal(t.state.get('brief'), 1)
})

test('the calls and the clock of a failed try do not come back after a wait', (t) => {
  t.tool('ops.logs', 'ok')
  t.fetch('*', '', { status: 503 })
  t.event('webhook.leftovers')
  t.fetch('*', 'first')
  t.advance('1m')
  t.fetch('*', 'second')
  t.advance('1h')
  assert.deepEqual(t.sends, ['first, second, 1'])
})

test('a call that only a failed try made is made after the wait', (t) => {
  t.tool('ops.flaky', 'down', { fails: true })
  t.event('webhook.skippedCall')
  t.state.set('skip', true)
  t.tool('ops.flaky', 'up')
  t.advance('2h')
  assert.deepEqual(t.sends, ['up'])
})

for (const [rounds, sent] of [[10, '3 rounds, 01:15'], [2, '2 rounds, 01:00']]) {
  test(`a deadline that is raced with up to ${rounds} calls keeps its time`, (t) => {
    t.tool('ops.logs', 'ok')
    t.event('webhook.polling', rounds)
    t.advance('1d')
    assert.deepEqual(t.sends, [sent])
  })
}

test('a loop of emits and waits is no chain', (t) => {
  t.event('webhook.requests')
  assert.deepEqual(t.sends, ['all answered'])
})

test('an outside event ends a chain of emits', (t) => {
  t.event('webhook.generations')
  for (let i = 0; i < 20; i++) t.event('webhook.handled')
  assert.equal(t.state.get('generation'), 20)
})

test('a wait for its own emit ends no chain', (t) => {
  t.event('webhook.echoes')
  assert.match(t.failures[0], /chain of more than 16/)
})

test("the failure of a run that took a guest's event has a guest's rights", (t) => {
  t.event('webhook.guestFails')
  t.chat('hello', { guest: true })
  t.advance('1m')
  assert.equal(t.failures.length, 1)
  assert.deepEqual(t.sends, ["a guest's"])
})

test('after a sleep, the owner is no longer there in person', (t) => {
  t.tool('ops.whoAsks', 'ok')
  t.chat('/later')
  t.answer('yes')
  t.advance('1d')
  assert.deepEqual(t.calls.map((call) => call.args.owner), [true, true, false])
})

test('a run that has used up its retries does not blame its act', (t) => {
  t.tool('ops.deploy', 'ok', { acts: true })
  t.fetch('*', '', { status: 503 })
  t.event('webhook.post')
  t.advance('1h')
  assert.doesNotMatch(t.failures[0], /already acted/)
})

test('an act that only a failed try made is not made again after the wait', (t) => {
  t.tool('ops.deploy', 'deployed', { acts: true })
  t.fetch('*', '', { status: 503 })
  t.event('webhook.skippedAct')
  t.fetch('*', '')
  t.advance('2h')
  assert.equal(names(t), 'fetch ops.deploy fetch')
  assert.deepEqual(t.sends, ['deployed'])
})

test("no wait sees another handler's file, early or late", (t) => {
  t.event('webhook.await', { patterns: 'file.*', after: '1m' })
  t.file('inbox/early')
  t.advance('1m')
  t.file('inbox/late')
  t.advance('1h')
  assert.deepEqual(t.sends, ['timed out'])
})
