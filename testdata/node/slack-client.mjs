// Drives a fake of Slack with Slack's own clients: it answers a message with buttons and a file, and then takes a press.
// It prints one JSON line for each thing that it sees. Arguments: the API's address, the bot's token and the app's.
import { SocketModeClient } from '@slack/socket-mode'
import { WebClient } from '@slack/web-api'

const [base, botToken, appToken] = process.argv.slice(2)
const clientOptions = { slackApiUrl: `${base}/` }
const web = new WebClient(botToken, clientOptions)
const socket = new SocketModeClient({ appToken, clientOptions })
const show = (value) => console.log(JSON.stringify(value))
const self = await web.auth.test()

socket.on('message', async ({ event, ack }) => {
  await ack()
  if (event.user === self.user_id || event.text !== 'last') return
  const texts = []
  for await (const page of web.paginate('conversations.history', { channel: event.channel, oldest: '0', limit: 2 })) {
    texts.push(...page.messages.map((message) => message.text))
  }
  const { channel } = await web.conversations.open({ users: event.user })
  const refusal = await web.chat.delete({ channel: channel.id, ts: '1.000001' }).catch((error) => error.data.error)
  await web.filesUploadV2({ channel_id: channel.id, filename: 'a.txt', file: Buffer.from('uploaded') })
  show({ texts, refusal, scopes: self.response_metadata.scopes.includes('chat:write') })
  const words = { type: 'rich_text_section', elements: [{ type: 'text', text: 'Well?' }] }
  const button = { type: 'button', text: { type: 'plain_text', text: 'Yes' }, value: 'yes' }
  const blocks = [{ type: 'rich_text', block_id: 'key', elements: [words] }, { type: 'actions', elements: [button] }]
  await web.chat.postMessage({ channel: channel.id, thread_ts: event.ts, text: 'Well?', blocks, unfurl_links: false, unfurl_media: false })
})

socket.on('interactive', async ({ body, ack }) => {
  await ack()
  const { messages } = await web.conversations.replies({ channel: body.channel.id, ts: body.message.thread_ts })
  show({ pressed: body.actions[0].value, thread: messages.map((message) => message.text) })
})

await socket.start()
