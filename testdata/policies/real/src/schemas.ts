import { z } from 'zod'

const Sku = z.string().regex(/^[A-Z]+-\d+$/)
const OrderId = z.string().min(1).max(40)
const Cents = z.number().int().nonnegative()

export const StockMove = z.object({
  sku: Sku,
  change: z.number().int(),
  reason: z.enum(['delivery', 'sale', 'return', 'count']),
  note: z.string().max(200).optional(),
})

export const Order = z.object({
  id: OrderId,
  customer: z.object({ name: z.string().trim().min(1), email: z.email(), country: z.string().length(2).toUpperCase() }),
  lines: z.array(z.object({ sku: Sku, quantity: z.number().int().positive(), cents: Cents, grams: z.number().positive() })).min(1),
  coupon: z.string().optional(),
})
export type Order = z.infer<typeof Order>

export const OrderRef = z.object({ id: OrderId })

export const Refund = z.object({ id: OrderId, cents: Cents, reason: z.string().default('') })

export const Shipments = z.array(
  z.object({ sequence: z.number().int(), order: OrderId, tracking: z.string(), sentAt: z.iso.datetime() }),
)
export type Shipment = z.infer<typeof Shipments>[number]

export const Health = z.object({ status: z.enum(['ok', 'degraded']) })

export const Alert = z.object({
  service: z.string(),
  severity: z.enum(['info', 'warning', 'critical']).default('warning'),
  summary: z.string(),
})

export const Ticket = z.object({ from: z.email(), subject: z.string(), body: z.string().max(20_000) })

export const Triage = z.object({ topic: z.enum(['delivery', 'refund', 'product', 'other']), urgent: z.boolean() })
