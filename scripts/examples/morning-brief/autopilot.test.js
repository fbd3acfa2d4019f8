test('briefs on Friday and Monday, and not at the weekend', { now: '2030-01-11 07:00' }, (t) => {
  t.tool('calendar.today', [{ at: '10:00', title: 'Dentist' }])
  t.tool('tasks.list', [])
  t.model('Dentist at ten.')
  t.advance('3d')
  assert.deepEqual(t.sends, ['Dentist at ten.'])
  assert.match(t.turns[0], /Dentist/)

  t.model('A quiet Monday.')
  t.advance('1h')
  assert.deepEqual(t.sends, ['Dentist at ten.', 'A quiet Monday.'])
})
