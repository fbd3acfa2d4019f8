// What has been written in a chat and not sent. Each tab has its own, which outlasts a reload.

const longestDraft = 200_000

/** @param {string} chat @returns {Draft} */
export const draftOf = (chat) => JSON.parse(sessionStorage.getItem(`unsent ${chat}`) ?? '{"text":"","files":[]}')

/** @type {(chat: string) => void} */
let onChange = () => {}

/** @param {typeof onChange} listener that of the chat that is open */
export function observeDrafts(listener) {
  onChange = listener
}

/** @param {string} chat @param {Draft} draft */
export function keepDraft(chat, { text, files }) {
  if (text === '' && files.length === 0) sessionStorage.removeItem(`unsent ${chat}`)
  else sessionStorage.setItem(`unsent ${chat}`, JSON.stringify({ text: text.slice(0, longestDraft), files }))
}

/** Changes a draft's files, whether or not its chat is still open. @param {string} chat @param {(files: Attachment[]) => Attachment[]} change */
export function changeFiles(chat, change) {
  const { text, files } = draftOf(chat)
  keepDraft(chat, { text, files: change(files) })
  onChange(chat)
}
