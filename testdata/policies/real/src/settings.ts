export const SHOP_URL = process.env.SHOP_URL

export const LIMITS = {
  /** A product with fewer units than this should be ordered again. */
  lowStock: 5,
  /** A larger refund needs the owner's approval. */
  refundCents: 10_000,
  /** This many failed health checks in a row are an outage. */
  failedChecks: 3,
}

export const ZONES = new Map([
  ['DE', 'home'],
  ['AT', 'europe'],
  ['FR', 'europe'],
  ['NL', 'europe'],
])
