// The editor's unsaved files. They outlast a reload and a visit to another page, and closing the tab asks first.

/** @typedef {{ script: string, file: string, text: string, base: { text: string, version: string } }} Draft base is the file that text began from. */

const storageName = 'policy drafts'

/** @type {Draft[]} */
let drafts = JSON.parse(sessionStorage.getItem(storageName) ?? '[]')

addEventListener('beforeunload', (event) => drafts.length > 0 && event.preventDefault())

/** @param {string} script '' is the policy */
export const draftsOf = (script) => drafts.filter((draft) => draft.script === script)

export const draftedScripts = () => drafts.map((draft) => draft.script)

/** Notes a file's text, or forgets it once that is as saved. @param {Draft} draft */
export function keep(draft) {
  drafts = drafts.filter(({ script, file }) => script !== draft.script || file !== draft.file)
  if (draft.text !== draft.base.text) drafts.push(draft)
  try {
    sessionStorage.setItem(storageName, JSON.stringify(drafts))
  } catch { // the storage is full, and a reload must not bring back older texts
    sessionStorage.removeItem(storageName)
  }
}
