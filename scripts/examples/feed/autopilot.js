// Picks the items of an RSS feed that name a topic, tells you of each once, and serves the picks as a JSON Feed.
import { XMLParser } from 'fast-xml-parser'

const address = 'https://news.example/rss.xml'
const topic = /sqlite/i

every('30m', async () => {
  const response = await fetch(address)
  if (!response.ok) throw new Error(`The feed answered ${response.status}`)
  const parser = new XMLParser({ parseTagValue: false, htmlEntities: true, isArray: (name) => name === 'item' })
  const channel = parser.parse(await response.text()).rss?.channel
  if (!channel) throw new Error(`${address} is not an RSS feed`)
  for (const { guid, link: url, title = '' } of channel.item ?? []) {
    const id = guid ?? url
    if (!topic.test(title) || state.get(`seen:${id}`)) continue
    state.set(`seen:${id}`, true)
    state.set('picks', [{ id, url, title, content_text: title }, ...(state.get('picks') ?? [])].slice(0, 50))
    send(`${title}\n${url}`)
  }
})

on('webhook.picks', { respond: { get: true } }, () => {
  const feed = { version: 'https://jsonfeed.org/version/1.1', title: 'Picks', items: state.get('picks') ?? [] }
  return Response.json(feed, { headers: { 'content-type': 'application/feed+json' } })
})
