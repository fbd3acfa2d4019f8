// A DingTalk robot in HTTP mode. Each message brings an address that takes replies for a while. After that, send
// throws, and the outbox holds the text until the chat writes again.
channel('dingtalk', {
  limit: 4000,
  async send(text, chat) {
    const { url, expires = 0 } = state.get(`reply:${chat}`) ?? {}
    if (expires < Date.now()) throw new Error('DingTalk takes no reply until the chat writes')
    const body = JSON.stringify({ msgtype: 'markdown', markdown: { title: text.slice(0, 20), text } })
    const response = await fetch(url, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body })
    const { errcode, errmsg } = await response.json() // a refusal has the status 200
    if (errcode) throw new Error(`DingTalk: ${errmsg}`)
  },
})

on('webhook.dingtalk', { key: 'data.conversationId' }, ({ data }) => {
  const { msgId: id, conversationId: chat, senderStaffId: sender } = data
  if (!sender || sender !== process.env.OWNER) return // leave this out to hear the others, as guests
  state.set(`reply:${chat}`, { url: data.sessionWebhook, expires: data.sessionWebhookExpiredTime })
  const text = data.text?.content ?? data.content?.recognition // a voice message has its transcript
  receive('dingtalk', { id, chat, sender, text, owner: sender === process.env.OWNER, group: data.conversationType === '2', mentioned: true })
})
