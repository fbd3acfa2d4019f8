// Messages are kept until the agent has stored them, and sent again after a break. Their ids make that harmless.
import { api, messageOf } from '../api.js'
import { toast } from '../parts/dialog.js'
import { listen, send } from '../socket.js'
import { draftOf, keepDraft } from './drafts.js'

/** Longer messages go by HTTP, which says so if they are too long. */
const longestKept = 200_000

/** @type {Outgoing[]} */
let waiting = JSON.parse(sessionStorage.getItem('outgoing') ?? '[]')
/**
 * The chat that is open. offer puts what was not taken back into its box.
 * @type {{ shows(chat: string): boolean, changed(): void, received(message: Outgoing, receipt: Receipt): void, offer(text: string, files: Attachment[]): void } | undefined}
 */
let observer

/** @param {Outgoing[]} messages */
function keep(messages) {
  sessionStorage.setItem('outgoing', JSON.stringify((waiting = messages)))
}

/** @param {string} chat */
export const unsent = (chat) => waiting.filter((message) => message.chat === chat)

/** @param {typeof observer} chat */
export function observe(chat) {
  observer = chat
}

/** Sends a message. Slash commands are never sent twice, and may be slow, so they go by HTTP. @param {Outgoing} message */
export async function post(message) {
  if (!message.text.trimStart().startsWith('/') && message.text.length < longestKept) {
    send({ say: message })
    keep([...waiting, message])
    setTimeout(() => observer?.changed(), 300) // usually it is in the conversation long before
    return
  }
  try {
    receive(message, await api('say', message))
  } catch (error) {
    refuse(message, messageOf(error))
  }
}

/** @param {Outgoing} message @param {string} reason */
function refuse(message, reason) {
  toast(reason, 'failed')
  giveBack(message.chat, message)
}

/** @param {Outgoing} message @param {Receipt} receipt */
function receive(message, receipt) {
  if (receipt.unused) giveBack(message.chat, { text: '', files: receipt.unused })
  if (observer?.shows(message.chat)) observer.received(message, receipt)
}

/** Puts something back into the draft of the chat where it was written. @param {string} chat @param {Draft} unused */
function giveBack(chat, { text, files }) {
  if (observer?.shows(chat)) {
    observer.offer(text, files)
    return
  }
  const draft = draftOf(chat)
  keepDraft(chat, { text: [text, draft.text].filter(Boolean).join('\n'), files: [...files, ...draft.files] })
}

export function resendAll() {
  for (const message of waiting) send({ say: message })
}

listen('receipt', (/** @type {Receipt} */ receipt, error) => {
  const message = waiting.find(({ id }) => id === receipt.id)
  keep(waiting.filter((other) => other !== message))
  if (message && error) refuse(message, error)
  else if (message) receive(message, receipt)
  observer?.changed()
})
