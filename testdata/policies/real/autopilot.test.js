const order = {
  id: 'A-1',
  customer: { name: 'A customer', email: 'customer@example.com', country: 'fr' },
  lines: [{ sku: 'TEA-1', quantity: 3, cents: 4000, grams: 250 }],
}

/** Scripts a shop that is up and has shipped nothing. @param {Test} t */
function quietShop(t) {
  t.fetch('*/health', { status: 'ok' })
  t.fetch('*/shipments*', [])
}

/** @param {Test} t */
function placeOrder(t) {
  t.tool('postage.run', '900')
  t.tool('nodejs.run', '')
  t.model('Three tins.')
  return t.event('webhook.order.placed', order)
}

test('an order is priced with its postage', (t) => {
  assert.deepEqual(placeOrder(t).result, { cents: 12900, postage: 900, note: 'Three tins.' })
  assert.deepEqual(t.calls[0].args, { stdin: 'europe 750' })
  t.event('webhook.order.paid', { id: 'A-1' })
  t.chat('/order A-1')
  assert.deepEqual(t.sends, ['A-1: paid, €129.00, placed 0 seconds ago'])
})

test('a malformed stock move changes nothing', (t) => {
  quietShop(t)
  t.event('webhook.stock', { sku: 'TEA-1', change: 'two', reason: 'sale' })
  t.advance('10s')
  assert.match(t.failures[0], /expected number/)
  assert.deepEqual(t.state.keys('stock/'), [])
})

test('products that run low are reported together', (t) => {
  quietShop(t)
  for (const sku of ['TEA-2', 'TEA-1']) {
    t.event('webhook.stock', { sku, change: 6, reason: 'delivery' })
    t.event('webhook.stock', { sku, change: -2, reason: 'sale' })
  }
  t.advance('10m')
  t.chat('/stock tea-1')
  assert.deepEqual(t.sends, ['Running low: TEA-1, TEA-2', 'TEA-1: 4 in stock'])
})

test('a large refund waits for the owner', (t) => {
  placeOrder(t)
  t.tool('payments.refund', 'ok', { acts: true })
  assert.equal(t.event('webhook.order.refund', { id: 'A-1', cents: 12900 }).status, 'waiting')
  assert.match(t.approvals[0].reason, /Refund €129.00 of order A-1/)
  t.approve()
  assert.equal(t.state.get('order/A-1').status, 'refunded')
})

test('a shipment is noted on its order', (t) => {
  t.fetch('*/health', { status: 'ok' })
  t.fetch('*/shipments?after=0', [{ sequence: 7, order: 'A-1', tracking: 'JD01', sentAt: '2030-01-07T00:00:00Z' }])
  t.fetch('*/shipments?after=7', [])
  placeOrder(t)
  t.advance('15s')
  assert.equal(t.state.get('order/A-1').tracking, 'JD01')
  assert.equal(t.state.get('shipments/cursor'), 7)
})

test('an outage is reported once, and so is its end', (t) => {
  quietShop(t)
  t.fetch('*/health', 'Bad Gateway', { status: 502 })
  t.advance('30s')
  t.fetch('*/health', { status: 'ok' })
  t.advance('10s')
  assert.deepEqual(t.sends, ['The shop is down.', 'The shop is back after 30 seconds.'])
})

test('only critical alerts reach the model', (t) => {
  quietShop(t)
  t.model('The disk is full.')
  t.event('webhook.alert', { service: 'web', summary: 'Slow' })
  t.event('webhook.alert', { service: 'db', summary: 'Slow' })
  t.event('webhook.alert', { service: 'db', severity: 'critical', summary: 'Writes fail' })
  t.advance('1m')
  assert.deepEqual(t.sends, ['db: 1 critical of 2 alerts. The disk is full.'])
})

test('an urgent ticket is passed on', (t) => {
  t.model({ topic: 'delivery', urgent: true })
  t.event('webhook.ticket', { from: 'customer@example.com', subject: 'Where is my tea?', body: 'It is a gift for tomorrow.' })
  assert.deepEqual(t.sends, ['Urgent (delivery) from customer@example.com: Where is my tea?'])
})
