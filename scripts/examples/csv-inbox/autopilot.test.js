test('a file is added up, as any spreadsheet saves it', (t) => {
  for (const text of ['order,customer,amount\n1,"Lee, Ann",19.99\n2,Bo,0.1\n', 'Amount;Order\r\n19.99;1\n;\r\n0.10;2']) {
    t.tool('filesystem.read_file', text)
    assert.equal(t.file('inbox/monday.csv').result, 'inbox/monday.csv: 2 orders, 20.09 in all.')
  }
  assert.deepEqual(t.calls[0].args, { path: 'inbox/monday.csv' })
  assert.equal(t.sends.length, 2)
})

test('an amount that could mean two things is refused', (t) => {
  t.tool('filesystem.read_file', 'order;amount\n1;5\n2;1,234\n')
  t.file('inbox/monday.csv')
  assert.match(t.failures[0], /row 2: write the amount "1,234" like 1234.50/)
})
