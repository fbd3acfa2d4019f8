import { language, t } from './i18n.js'
import { keyed } from './key.js'

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message)
    this.status = status
  }
}

/**
 * Asks the agent, by POST if there is a body. Addresses are relative, so that they hold under a proxy's path.
 * @param {string} path
 * @param {object} [body] a file, or a value for JSON
 * @param {AbortSignal} [signal] gives the request up, and with it the work
 * @returns {Promise<any>}
 */
export async function api(path, body, signal) {
  const options = body && { method: 'POST', body: body instanceof Blob ? body : JSON.stringify(body) }
  const response = await fetch(keyed(`api/${path}`), { ...options, signal, headers: { 'Accept-Language': language } }).catch(() => {
    throw new Refusal(t('The agent cannot be reached.'), 0)
  })
  const answer = response.headers.get('Content-Type') === 'application/json' ? await response.json() : { error: await response.text() }
  if (!response.ok) throw new Refusal(answer.error, response.status)
  return answer
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error))

export const randomID = () => Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, '0')).join('')
