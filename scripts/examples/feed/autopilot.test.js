const rss = (...titles) => `<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>
  ${titles.map((title) => `<item><title>${title}</title><link>https://news.example/${title.length}</link></item>`).join('')}</channel></rss>`

test('each item on the topic is told once, and served', (t) => {
  t.fetch('https://news.example/*', rss('SQLite &amp; you'))
  t.advance('30m')
  t.fetch('https://news.example/*', rss('<![CDATA[New in SQLite]]>', 'The weather', 'SQLite &amp; you'))
  t.advance('1h')
  assert.deepEqual(t.sends, ['SQLite & you\nhttps://news.example/16', 'New in SQLite\nhttps://news.example/25'])
  const { status, headers, body } = t.event('webhook.picks').result
  assert.deepEqual([status, headers['content-type']], [200, 'application/feed+json'])
  assert.deepEqual(JSON.parse(body).items.map((item) => item.title), ['New in SQLite', 'SQLite & you'])
})

test('a page that is no feed is reported', (t) => {
  t.fetch('*', '<html><body>Sign in</body></html>')
  t.advance('30m')
  assert.match(t.failures[0], /not an RSS feed/)
})
