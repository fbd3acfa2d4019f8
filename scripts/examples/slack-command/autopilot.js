// /oncall says who is on call, and /oncall me takes it over. Slack gives up after three seconds, so no model is asked.
on('webhook.slack', { key: 'data.channel_id', respond: { within: '2500ms' } }, ({ data }) => {
  const { command, text, channel_id: channel, user_id: user } = data
  if (command !== '/oncall') return
  if (text.trim() === 'me') {
    state.set(`oncall:${channel}`, user)
    return { response_type: 'in_channel', text: `<@${user}> is now on call.` }
  }
  const current = state.get(`oncall:${channel}`)
  return current ? `<@${current}> is on call.` : 'Nobody is on call here. Take it with `/oncall me`.'
})
