// Messages are kept until the agent has stored them, and sent again after a break. Their ids make that harmless.
import { api, messageOf } from '../api.js'
import { toast } from '../parts/dialog.js'
import { listen, send } from '../socket.js'

/** Longer messages go by HTTP, which says so if they are too long. */
const longestKept = 200_000

/** @type {Outgoing[]} */
let waiting = JSON.parse(sessionStorage.getItem('outgoing') ?? '[]')
/** @type {{ changed(): void, refused(message: Outgoing): void } | undefined} */
let observer

/** @param {Outgoing[]} messages */
function keep(messages) {
  sessionStorage.setItem('outgoing', JSON.stringify((waiting = messages)))
}

/** @param {string} chat */
export const unsent = (chat) => waiting.filter((message) => message.chat === chat)

/** @param {typeof observer} chat the one that is open */
export function observe(chat) {
  observer = chat
}

/**
 * Sends a message, and returns the answer of a slash command. Those are never sent twice, and may be slow, so they go by HTTP.
 * @param {Outgoing} message
 * @returns {Promise<Markup[] | undefined>}
 */
export async function post(message) {
  if (!message.text.trimStart().startsWith('/') && message.text.length < longestKept) {
    send({ say: message })
    keep([...waiting, message])
    setTimeout(() => observer?.changed(), 300) // usually it is in the conversation long before
    return
  }
  try {
    return (await api('say', message)).reply
  } catch (error) {
    refuse(message, messageOf(error))
  }
}

/** @param {Outgoing} message @param {string} reason */
function refuse(message, reason) {
  toast(reason, 'failed')
  observer?.refused(message)
}

export function resendAll() {
  for (const message of waiting) send({ say: message })
}

listen('receipt', (/** @type {Receipt} */ receipt, error) => {
  const message = waiting.find(({ id }) => id === receipt.id)
  keep(waiting.filter((other) => other !== message))
  if (message && error) refuse(message, error)
  observer?.changed()
})
