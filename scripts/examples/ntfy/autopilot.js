// Chat with the agent in the ntfy app, with no public address. Whoever can publish to the topic speaks as you,
// so use a server with access control, and reserve the topic.
const { NTFY_URL: server, NTFY_TOPIC: topic = '', NTFY_TOKEN: token } = process.env
const headers = { Authorization: `Bearer ${token}` }

channel('ntfy', {
  ownerChat: topic,
  limit: 1300, // ntfy takes 4,096 bytes
  send: (message, chat) =>
    fetch(`${server}/`, { method: 'POST', headers, body: JSON.stringify({ topic: chat, message, markdown: true, tags: ['robot'] }) }),
})

every('10s', async () => {
  const response = await fetch(`${server}/${topic}/json?poll=1&since=${state.get('since') ?? '1m'}`, { headers })
  if (!response.ok) throw new Error(`ntfy answered ${response.status}`)
  for (const line of (await response.text()).split('\n').filter(Boolean)) {
    const { id, event, message, tags } = JSON.parse(line)
    if (event !== 'message') continue
    state.set('since', id)
    // The agent's own messages come back too.
    if (!tags?.includes('robot')) receive('ntfy', { id, chat: topic, sender: 'owner', owner: true, text: message })
  }
})
