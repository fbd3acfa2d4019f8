// When a payment fails: remind the customer three times over two weeks, stop as soon as the invoice is settled, and
// otherwise ask the owner whether to cancel.
const reminders = [
  { subject: 'Your payment did not go through', grace: '3d' },
  { subject: 'Your invoice is still open', grace: '4d' },
  { subject: 'Last reminder', grace: '7d' },
]

on('webhook.stripe', { key: 'data.data.object.id', retry: { times: 5, backoff: '1m' } }, async ({ data }) => {
  const invoice = data.data.object
  // Stripe tries a card several times, and tells of each failure.
  if (data.type !== 'invoice.payment_failed' || state.get(`dunning:${invoice.id}`)) return
  state.set(`dunning:${invoice.id}`, true, { ttl: '60d' })

  /** @param {Duration} timeout */
  const settled = (timeout) =>
    Promise.race(
      ['invoice.paid', 'invoice.voided'].map((type) =>
        waitFor('webhook.stripe', { match: { 'data.type': type, 'data.data.object.id': invoice.id }, timeout }),
      ),
    )
  for (const { subject, grace } of reminders) {
    await tools.mail.send({ to: invoice.customer_email, subject, text: `Pay here: ${invoice.hosted_invoice_url}` })
    if (await settled(grace)) return 'settled'
  }
  const question = ask(`${invoice.customer_email} has not paid for two weeks. Cancel?`, { choices: ['cancel', 'keep'] })
  if ((await Promise.race([question, settled('30d')])) !== 'cancel') return 'kept'
  await tools.billing.cancel({ customer: invoice.customer })
  return 'cancelled'
})
