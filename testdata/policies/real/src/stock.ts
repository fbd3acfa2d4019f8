import { uniq } from 'lodash-es'
import { unitsInStock } from './records'
import { StockMove } from './schemas'
import { LIMITS } from './settings'

on('webhook.stock', { key: 'data.sku' }, ({ data }) => {
  const { sku, change } = StockMove.parse(data)
  const before = unitsInStock(sku)
  const units = before + change
  state.set(`stock/${sku}`, units)
  if (before >= LIMITS.lowStock && units < LIMITS.lowStock) emit('stock.low', { sku })
})

on('stock.low', { batch: '10m' }, (events) => {
  const skus = uniq(events.map((event) => event.data.sku as string)).filter((sku) => unitsInStock(sku) < LIMITS.lowStock)
  if (skus.length > 0) send(`Running low: ${skus.sort().join(', ')}`)
})

on('command.stock', (event) => {
  const sku = event.data.text.trim().toUpperCase()
  event.reply(`${sku}: ${unitsInStock(sku)} in stock`)
})
