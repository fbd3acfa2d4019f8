test('an empty poll costs nothing', (t) => {
  t.tool('mail.list', [])
  t.advance('1h')
  assert.equal(t.calls.length, 12)
  assert.deepEqual([t.turns, t.sends], [[], []])
})

test('only urgent mail is passed on, and the next poll starts after it', (t) => {
  t.tool('mail.list', [{ id: 7, from: 'shop', text: 'Sale!' }, { id: 8, from: 'bank', text: 'Your card is blocked.' }])
  t.model({ urgent: false, summary: 'An advert.' })
  t.model({ urgent: true, summary: 'Card blocked.' })
  t.advance('5m')
  assert.deepEqual(t.sends, ['bank: Card blocked.'])

  t.tool('mail.list', [])
  t.advance('5m')
  assert.deepEqual(t.calls.at(-1).args, { after: 8 })
})
