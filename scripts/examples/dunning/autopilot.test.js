const invoice = { id: 'in_1', customer: 'cus_1', customer_email: 'buyer@example.com', hosted_invoice_url: 'https://pay.example/1' }
const stripe = (t, type) => t.event('webhook.stripe', { type, data: { object: invoice } })
const calls = (t) => t.calls.map((call) => call.args.subject ?? call.name)

function failPayment(t) {
  t.tool('mail.send', 'sent', { acts: true })
  t.tool('billing.cancel', 'cancelled', { acts: true })
  stripe(t, 'invoice.payment_failed')
}

test('the reminders stop when the invoice is paid', (t) => {
  failPayment(t)
  t.advance('4d')
  stripe(t, 'invoice.payment_failed')
  stripe(t, 'invoice.paid')
  t.advance('30d')
  assert.deepEqual(calls(t), ['Your payment did not go through', 'Your invoice is still open'])
})

test('after two weeks the owner decides', (t) => {
  failPayment(t)
  t.advance('14d')
  t.answer('cancel')
  assert.deepEqual(calls(t).slice(2), ['Last reminder', 'billing.cancel'])
})

test('a late payment withdraws the question', (t) => {
  failPayment(t)
  t.advance('15d')
  stripe(t, 'invoice.paid')
  assert.deepEqual(t.questions, [])
  assert.equal(t.calls.length, 3)
})
