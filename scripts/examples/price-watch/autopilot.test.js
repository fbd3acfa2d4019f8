test('speaks once for each fall below the limit', (t) => {
  for (const price of [250, 199, 180, 220, 190]) {
    t.fetch('https://shop.example/*', { name: 'The kettle', price })
    t.advance('15m')
  }
  assert.deepEqual(t.sends, ['The kettle is down to 199.', 'The kettle is down to 190.'])
})

test('a shop that is down fails the tick after three tries', (t) => {
  t.fetch('*', 'Bad gateway', { status: 502 })
  t.advance('16m')
  assert.equal(t.calls.length, 3)
  assert.match(t.failures[0], /answered 502/)
})
