test('nags until done', (t) => {
  t.chat('/nag take the pills')
  t.advance('1h')
  t.chat('/done')
  t.advance('1d')
  assert.deepEqual(t.sends.slice(1), ['Reminder 1: take the pills', 'Reminder 2: take the pills', 'Well done.'])
  assert.equal(t.turns.length, 0)
})
