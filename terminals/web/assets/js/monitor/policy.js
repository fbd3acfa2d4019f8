import { Refusal, api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { codeBlock } from '../parts/code.js'
import { attempt } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { count } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { alertBox } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { codeEditor } from './editor.js'

const example = "on('webhook.hello', (event) => send(`Hello: ${event.data.text}`))"
const shownDifferences = 50
const longestDraft = 1 << 20

/** @returns {Page} */
export function policyTab() {
  /** The file as the editor's text began from it, and the version that is on disk now. */
  let base = { file: '', text: '', version: '' }
  let onDisk = ''

  const editor = codeEditor(t('Policy'), example, edited)
  const [name, mark, clash, problem] = [h('code'), h('span.tag.asking', { hidden: true }, t('Not saved')), h('div.clash'), h('div')]
  const report = h('div.report', { role: 'status' }, h('p.muted', {}, t('Check loads the text and lists its handlers. Replay runs the stored events through it, with no effect on anything, and shows what would differ.')))
  const hours = h('select', { 'aria-label': t('How far back to replay') }, [1, 24, 168].map((value) => h('option', { value, selected: value === 24 }, value === 168 ? t('7 days') : t('{0} h', value))))
  const controls = h('fieldset', { disabled: true },
    h('button', { id: 'check', onclick: () => run('check', handlerList) }, icon('check'), t('Check')),
    h('span.joined', {}, h('button', { id: 'replay', onclick: () => run('replay', replayReport) }, icon('play'), t('Replay')), hours),
    h('button.primary', { id: 'save', onclick: save }, t('Save')))
  const node = h('div.policy', { onkeydown: shortcut },
    h('section.card', {}, h('header', {}, name, mark, controls), editor.node), h('aside', {}, clash, problem, report))

  function edited() {
    mark.hidden = editor.text === base.text
    if (mark.hidden || editor.text.length > longestDraft) sessionStorage.removeItem('policy')
    else sessionStorage.setItem('policy', JSON.stringify({ base, text: editor.text }))
  }

  /** @param {typeof base} from @param {string} text */
  function begin(from, text) {
    editor.text = text
    base = { ...from, text: from.text.replace(/\r\n?/g, '\n') } // as a text area has it
    name.textContent = base.file.split(/[\\/]/).at(-1) ?? ''
    name.title = base.file
    controls.disabled = false
    fill(clash)
    edited()
  }

  const load = () => attempt(() => api('policy').then((file) => begin(file, file.text)))

  function showClash() {
    const keepMine = () => attempt(() => api('policy').then((file) => begin(file, editor.text)))
    fill(clash, alertBox('waiting', t('The file has changed on disk since you began to edit.'),
      h('footer', {}, h('button', { id: 'take-disk', onclick: load }, t('Load the file')), h('button', { id: 'keep-mine', onclick: keepMine }, t('Keep my text')))))
  }

  /** @param {string} action @param {(answer: any, sent: string) => Child} draw */
  async function run(action, draw) {
    const { text } = editor
    fill(report, h('p.working', {}, h('span.spinner'), t('Running')))
    try {
      fill(report, draw(await api(`policy/${action}`, { text, version: base.version, hours: Number(hours.value) }), text))
    } catch (error) {
      fill(report, alertBox('failed', messageOf(error)))
      if (error instanceof Refusal && error.status === 409) showClash()
      const line = messageOf(error).split(`${name.textContent}:`)[1]?.match(/^\d+/)
      if (line) editor.select(Number(line))
    }
  }

  function save() {
    run('save', ({ version }, text) => {
      base = { ...base, text, version }
      fill(clash)
      edited()
      return alertBox('done', t('Saved. The policy is in force.'))
    })
  }

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return
    event.preventDefault()
    save()
  }

  const draft = JSON.parse(sessionStorage.getItem('policy') ?? 'null')
  if (draft) begin(draft.base, draft.text)
  watch({ view: 'policy' }, (/** @type {{ version: string, problem: string }} */ now) => {
    fill(problem, now.problem && alertBox('failed', now.problem))
    if (now.version !== onDisk && now.version !== base.version) {
      if (mark.hidden) load()
      else showClash()
    }
    onDisk = now.version
  })
  return { node }
}

/** @param {string[] | null} handlers */
const handlerList = (handlers) => [
  alertBox('done', handlers ? t('The policy loads.') : t('The policy loads. It has no handlers, so the model handles everything.')),
  handlers && h('ul.handlers.card', {}, handlers.map((handler) => h('li', {}, h('code', {}, handler)))),
]

/** @param {Replay} replay */
function replayReport(replay) {
  const differences = replay.differences ?? []
  return [
    alertBox(differences.length ? 'waiting' : 'done',
      t('{0} of {1} events would differ. Model turns: {2} → {3}.', count(differences.length), count(replay.events), replay.turns_before, replay.turns_after)),
    differences.slice(0, shownDifferences).map(({ event, type, before, after }) =>
      codeBlock([...(before ?? []).map((line) => `- ${line}`), ...(after ?? []).map((line) => `+ ${line}`)].join('\n'), 'diff', `#${event} ${type}`)),
    differences.length > shownDifferences && h('p.muted', {}, t('…and {0} more.', count(differences.length - shownDifferences))),
  ]
}
