import { maxBy } from 'lodash-es'
import { updateOrder } from './records'
import { type Shipment, Shipments } from './schemas'
import { getFromShop } from './shop'

// The warehouse has no webhooks.
every('5s', { name: 'shipments' }, async () => {
  const shipments = await getFromShop(`/shipments?after=${state.get('shipments/cursor') ?? 0}`, Shipments)
  for (const shipment of shipments) emit('order.shipped', shipment)
  const last = maxBy(shipments, 'sequence')
  if (last) state.set('shipments/cursor', last.sequence)
})

on('order.shipped', { key: 'data.order' }, ({ data }: AgentEvent<Shipment>) => {
  updateOrder(data.order, { status: 'shipped', tracking: data.tracking })
})
