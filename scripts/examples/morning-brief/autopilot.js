// One model call each weekday morning. The tools fetch; the model only writes.
every('0 8 * * 1-5', async () => {
  const [calendar, tasks] = await Promise.all([tools.calendar.today(), tools.tasks.list({ due: 'today' })])
  send(await agent.run('Brief me on my day in five lines, the most pressing thing first.', { data: { calendar, tasks } }))
})
