const repository = { name: 'app', owner: { login: 'example' } }
const issue = { number: 5, title: 'Token in the log', body: null, html_url: 'https://github.com/example/app/issues/5' }

test('a new issue is labelled, and a security report passed on', (t) => {
  t.tool('github.add_labels', 'ok', { acts: true })
  t.model('security')
  assert.equal(t.event('webhook.github.issues', { action: 'opened', issue, repository }).result, 'security')
  assert.deepEqual(t.calls[0].args, { owner: 'example', repo: 'app', issue_number: 5, labels: ['security'] })
  assert.deepEqual(t.sends, [`Possible security report: ${issue.html_url}`])
})

test('other actions and events cost nothing', (t) => {
  t.event('webhook.github.issues', { action: 'closed', issue, repository })
  t.event('webhook.github.ping')
  assert.equal(t.turns.length, 0)
})
