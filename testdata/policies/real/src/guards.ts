import { euros } from './records'
import { LIMITS } from './settings'

hook('beforeTool', ({ name, args }) => {
  if (name === 'payments.refund' && args.cents > LIMITS.refundCents) return { ask: `Refund ${euros(args.cents)} of order ${args.order}?` }
})
