// What the policy keeps in its state.

export interface OrderRecord {
  status: 'open' | 'paid' | 'shipped' | 'refunded'
  customer: string
  cents: number
  placedAt: string
  tracking?: string
}

export const orders = {
  get: (id: string): OrderRecord | undefined => state.get(`order/${id}`),
  set: (id: string, record: OrderRecord) => state.set(`order/${id}`, record),
  all: (): OrderRecord[] => state.keys('order/').map((key) => state.get(key)),
}

export function updateOrder(id: string, change: Partial<OrderRecord>): OrderRecord {
  const record = orders.get(id)
  if (!record) throw new Error(`there is no order ${id}`)
  const updated = { ...record, ...change }
  orders.set(id, updated)
  return updated
}

export const unitsInStock = (sku: string): number => state.get(`stock/${sku}`) ?? 0

export const euros = (cents: number) => `€${(cents / 100).toFixed(2)}`
