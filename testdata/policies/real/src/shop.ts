import type { ZodType } from 'zod'
import { SHOP_URL } from './settings'

export class ShopError extends Error {
  constructor(
    path: string,
    readonly status: number,
  ) {
    super(`the shop answered ${status} for ${path}`)
  }
}

/** Reads from the shop's API, and checks the answer. */
export async function getFromShop<T>(path: string, schema: ZodType<T>): Promise<T> {
  const response = await fetch(`${SHOP_URL}${path}`)
  if (!response.ok) throw new ShopError(path, response.status)
  return schema.parse(await response.json())
}

export async function postToShop(path: string, body: unknown): Promise<void> {
  const response = await fetch(`${SHOP_URL}${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  })
  if (!response.ok) throw new ShopError(path, response.status)
}
