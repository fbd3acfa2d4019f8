import { api, messageOf, randomID } from '../api.js'
import { t } from '../i18n.js'
import { keyed } from '../key.js'
import { unmask } from '../parts/code.js'
import { toast } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { filePicker } from '../parts/widgets.js'
import { commandMenu } from './commands.js'
import { changeFiles, draftOf, keepDraft, observeDrafts } from './drafts.js'

const maxAttachment = 32 << 20
/** Safari ends a composition before the Enter that ended it, and marks that key only so. */
const composingKeyCode = 229

/** The keys of the uploads that are under way. One that is not among them was cut off by a reload. */
const uploads = new Set()

/**
 * The box in which messages are written.
 * @param {() => string} draftKey the chat whose draft it holds
 * @param {{ send(text: string, files: Attachment[]): void, stop(): void }} chat
 */
export function composer(draftKey, chat) {
  /** @type {Attachment[]} */
  let files = []
  let busy = false

  const input = h('textarea', { rows: 1, placeholder: t('Message, or / for commands'), 'aria-label': t('Message'), 'data-focus': true })
  const menu = commandMenu(input, setText)
  const chips = h('div.attached')
  const picker = filePicker('', attach)
  const sendButton = h('button.round.send', { title: t('Send'), 'aria-label': t('Send') }, icon('up'))
  const stopButton = h('button.round.stop', { type: 'button', title: t('Stop'), 'aria-label': t('Stop'), onclick: chat.stop }, icon('stop'))
  const node = h('form.composer', { onsubmit: submit }, menu.node, chips,
    h('div.entry', {}, iconButton('plus', t('Attach files'), () => picker.click()), input, stopButton, sendButton), picker)

  const ready = () => (input.value.trim() !== '' || files.length > 0) && files.every((file) => file.id)

  function refresh() {
    sendButton.disabled = !ready()
    sendButton.hidden = busy && !ready()
    stopButton.hidden = !busy
  }

  function edited() {
    input.style.height = ''
    if (input.value) input.style.height = `${input.scrollHeight}px`
    keepDraft(draftKey(), { text: input.value, files })
    menu.update()
    refresh()
  }

  /** @param {string} text */
  function setText(text) {
    input.value = text
    edited()
  }

  /** @param {Attachment[]} list */
  function setFiles(list) {
    files = list
    keepDraft(draftKey(), { text: input.value, files })
    fill(chips, files.map((file) => h('span.chip', {},
      !file.id ? h('span.spinner') : file.image ? h('img', { src: keyed(`api/files/${encodeURIComponent(file.id)}`), alt: '' }) : icon('file'), h('span', {}, unmask(file.name)),
      iconButton('close', t('Remove'), () => setFiles(files.filter((other) => other !== file))))))
    refresh()
  }

  /** @param {File[]} chosen */
  function attach(chosen) {
    for (const file of chosen) {
      if (file.size > maxAttachment) {
        toast(t('{0} is over the limit of {1} MiB.', file.name, maxAttachment >> 20), 'failed')
        continue
      }
      setFiles([...files, upload(file, draftKey())])
    }
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault()
    if (!ready()) return
    const [text, attached] = [input.value.trimEnd(), files]
    setFiles([])
    setText('')
    chat.send(text, attached)
  }

  input.addEventListener('input', edited)
  input.addEventListener('paste', (event) => {
    // A spreadsheet's cells come as both text and a picture.
    if (event.clipboardData && !event.clipboardData.getData('text/plain')) attach([...event.clipboardData.files])
  })
  input.addEventListener('keydown', (event) => {
    if (event.isComposing || event.keyCode === composingKeyCode || menu.takes(event)) return
    // A phone's keyboard has no Shift+Enter, so there Enter breaks the line.
    if (event.key === 'Enter' && !event.shiftKey && (event.ctrlKey || event.metaKey || !matchMedia('(pointer: coarse)').matches)) submit(event)
    if (event.key === 'Escape' && busy) chat.stop()
  })
  const draft = draftOf(draftKey())
  const cutOff = draft.files.filter((file) => !file.id && !uploads.has(file.upload))
  for (const { name } of cutOff) toast(t('The upload of {0} was cut off. Attach it again.', name), 'failed')
  input.value = draft.text
  setFiles(draft.files.filter((file) => !cutOff.includes(file)))
  observeDrafts((changed) => changed === draftKey() && setFiles(draftOf(changed).files))
  requestAnimationFrame(() => node.isConnected && edited())

  return {
    node, attach, setCommands: menu.setCommands,
    /** Puts a suggestion or a refused message before whatever has been typed. @param {string} text @param {Attachment[]} attached */
    offer(text, attached = []) {
      setText([text, input.value].filter(Boolean).join('\n'))
      setFiles([...attached, ...files])
      input.focus()
    },
    /** @param {boolean} now */
    setBusy(now) {
      busy = now
      refresh()
    },
  }
}

/** Returns what stands for a file in a draft until it is saved. @param {File} file @param {string} chat @returns {Attachment} */
function upload(file, chat) {
  const key = randomID()
  uploads.add(key)
  api(`files?name=${encodeURIComponent(file.name)}`, file).catch((error) => toast(messageOf(error), 'failed')).then((saved) => {
    changeFiles(chat, (files) => files.flatMap((other) => (other.upload === key ? saved ?? [] : other)))
    uploads.delete(key)
  })
  return { id: '', name: file.name, image: false, upload: key }
}
