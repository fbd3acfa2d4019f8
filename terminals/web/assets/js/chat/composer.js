import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { keyed } from '../key.js'
import { unmask } from '../parts/code.js'
import { toast } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { filePicker } from '../parts/widgets.js'
import { commandMenu } from './commands.js'

const maxAttachment = 32 << 20
const longestDraft = 200_000
/** Safari ends a composition before the Enter that ended it, and marks that key only so. */
const composingKeyCode = 229

/**
 * The box in which messages are written.
 * @param {() => string} draftKey where the unsent text is kept over a reload
 * @param {{ send(text: string, files: Attachment[]): void, stop(): void }} chat
 */
export function composer(draftKey, chat) {
  /** An attachment has no id while it is being uploaded. @type {Attachment[]} */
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
    sessionStorage.setItem(draftKey(), input.value.slice(0, longestDraft))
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
      const entry = { id: '', name: file.name, image: false }
      setFiles([...files, entry])
      api(`files?name=${encodeURIComponent(file.name)}`, file).then(
        (saved) => setFiles(files.map((other) => (other === entry ? saved : other))),
        (error) => {
          toast(messageOf(error), 'failed')
          setFiles(files.filter((other) => other !== entry))
        })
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
  input.value = sessionStorage.getItem(draftKey()) ?? ''
  requestAnimationFrame(edited)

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
