import { formatDistanceStrict, parseISO } from 'date-fns'
import { sumBy } from 'lodash-es'
import { euros, orders, updateOrder } from './records'
import { Order, OrderRef, Refund } from './schemas'
import { ZONES } from './settings'
import { postToShop } from './shop'

async function postageCents(order: Order): Promise<number> {
  const zone = ZONES.get(order.customer.country) ?? 'world'
  const grams = Math.ceil(sumBy(order.lines, (line) => line.grams * line.quantity))
  return Number(await tools.postage.run({ stdin: `${zone} ${grams}` }))
}

on('webhook.order.placed', { key: 'data.id' }, async ({ data, time }) => {
  const order = Order.parse(data)
  const postage = await postageCents(order)
  const cents = sumBy(order.lines, (line) => line.cents * line.quantity) + postage
  orders.set(order.id, { status: 'open', customer: order.customer.email, cents, placedAt: time })
  emit('order.unpaid', { id: order.id }, { delay: '2d', key: `unpaid/${order.id}` })
  const note = await agent.run('Write a one-line note for the packer. Work out any figures with code.', {
    data: order.lines,
    tools: ['nodejs.run'],
  })
  return { cents, postage, note }
})

on('webhook.order.paid', { key: 'data.id' }, ({ data }) => {
  const { id } = OrderRef.parse(data)
  updateOrder(id, { status: 'paid' })
  cancel(`unpaid/${id}`)
})

on('order.unpaid', { key: 'data.id' }, async ({ data }) => {
  const record = orders.get(data.id)
  if (record?.status === 'open') await postToShop('/reminders', { order: data.id, to: record.customer, amount: euros(record.cents) })
})

on('webhook.order.refund', { key: 'data.id' }, async ({ data }) => {
  const { id, cents, reason } = Refund.parse(data)
  const record = updateOrder(id, { status: 'refunded' })
  if (cents > record.cents) throw new Error(`a refund of ${euros(cents)} is more than order ${id} cost`)
  await tools.payments.refund({ order: id, cents, reason })
})

on('command.order', (event) => {
  const id = event.data.text.trim()
  const record = orders.get(id)
  if (!record) return event.reply(`There is no order ${id}.`)
  const age = formatDistanceStrict(parseISO(record.placedAt), parseISO(event.time), { addSuffix: true })
  event.reply(`${id}: ${record.status}, ${euros(record.cents)}, placed ${age}`)
})
