// Point a GitHub webhook at /event/github, with the event token as its secret.
interface IssueEvent {
  action: string
  issue: { number: number; title: string; body: string | null; html_url: string }
  repository: { name: string; owner: { login: string } }
}

on('webhook.github.issues', { key: 'data.issue.html_url' }, async ({ data }: AgentEvent<IssueEvent>) => {
  const { action, issue, repository } = data
  if (action !== 'opened') return
  // Anyone can write an issue, so the model gets no tools and can only pick a label.
  const label: string = await agent.run('Label this issue.', {
    data: { title: issue.title, body: issue.body },
    schema: { enum: ['bug', 'question', 'feature', 'security'] },
  })
  await tools.github.add_labels({ owner: repository.owner.login, repo: repository.name, issue_number: issue.number, labels: [label] })
  if (label === 'security') send(`Possible security report: ${issue.html_url}`)
  return label
})

// A pattern that matches keeps GitHub's other events, such as its ping, from the model.
on('webhook.github.*', () => {})
