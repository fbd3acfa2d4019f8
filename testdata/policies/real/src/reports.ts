import { format, isSameDay, parseISO, subDays } from 'date-fns'
import { sumBy } from 'lodash-es'
import { euros, orders } from './records'

every('0 8 * * *', ({ time }) => {
  const yesterday = subDays(parseISO(time), 1)
  const placed = orders.all().filter((order) => isSameDay(parseISO(order.placedAt), yesterday))
  if (placed.length > 0) send(`${format(yesterday, 'EEEE')}: ${placed.length} ordered, for ${euros(sumBy(placed, 'cents'))}.`)
})
