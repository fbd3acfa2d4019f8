import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { attempt, confirmFirst, field, formDialog } from '../parts/dialog.js'
import { fill, h, keyed } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { recall, remember } from './address.js'
import { draftedScripts, draftsOf, keep } from './drafts.js'
import { codeEditor } from './editor.js'
import { handlerList, replayReport, testReport } from './reports.js'

/** @typedef {import('./drafts.js').Draft} Draft */

const examples = {
  policy: "on('webhook.hello', (event) => send(`Hello: ${event.data.text}`))",
  plugin: "tool('greet', { description: 'Say hello' }, () => 'Hello')",
  tests: "test('greets', async (t) => { … })",
}

/** The file as it is saved. With no name, it is the program's main file. @param {string} script @param {string} name @returns {Promise<Draft>} */
async function read(script, name) {
  const { file, text, version } = await api(`policy?${new URLSearchParams({ script, file: name })}`)
  const base = { text: text.replace(/\r\n?/g, '\n'), version } // as a text area has it
  return { script, file, base, text: base.text }
}

/** The editor of the policy and the JavaScript plugins. Its buttons take all the unsaved files of the one that is open. @returns {Page} */
export function policyTab() {
  /** @type {Draft} */
  let current = { script: recall('script'), file: '', text: '', base: { text: '', version: '' } }
  /** @type {ProgramFrame} */
  let disk = { scripts: [], files: [], versions: {} }
  let opening = 0

  const editor = codeEditor(t('Source code'), edited)
  const [picker, fileTabs, clash, problem] = [h('div.picker'), h('nav.files', { 'aria-label': t('Files') }), h('div.clash'), h('div')]
  const discard = h('button.quiet', { id: 'discard', hidden: true, onclick: askToDiscard }, t('Discard'))
  const report = h('div.report', { role: 'status' })
  const hours = h('select', { 'aria-label': t('How far back to replay') }, [1, 24, 168].map((value) => h('option', { value, selected: value === 24 }, value === 168 ? t('7 days') : t('{0} h', value))))
  const replay = h('span.joined', {}, h('button', { id: 'replay', onclick: () => run('replay', replayReport) }, icon('retry'), t('Replay')), hours)
  const controls = h('fieldset', { disabled: true },
    h('button', { id: 'check', onclick: () => run('check', handlerList) }, icon('check'), t('Check')),
    h('button', { id: 'test', onclick: () => run('test', testReport) }, icon('play'), t('Test')),
    replay, h('button.primary', { id: 'save', onclick: save }, t('Save')))
  const node = h('div.policy', { onkeydown: shortcut },
    h('section.card', {}, h('header', {}, picker, iconButton('plus', t('New plugin'), askForPlugin), controls),
      h('div.file-bar', {}, fileTabs, iconButton('plus', t('New file'), askForFile), discard), editor.node),
    h('aside', {}, clash, problem, report))

  /** @param {string} script @param {string} name */
  async function open(script, name) {
    const mine = ++opening
    const saved = await (draftsOf(script).find((draft) => draft.file === name) ?? read(script, name))
    if (mine !== opening || !node.isConnected) return
    const changesProgram = script !== current.script || !current.file
    current = draftsOf(script).find((draft) => draft.file === saved.file) ?? saved
    editor.text = current.text
    remember({ script, file: current.file })
    if (changesProgram) {
      disk = { scripts: disk.scripts, files: [], versions: {} }
      fill(report, h('p.muted', {}, t('Check loads the unsaved files and lists what they register. Test runs their tests. Replay runs the stored events through the policy, and shows what would differ. None of these has any effect.')))
      controls.disabled = false
      follow()
    }
    draw()
  }

  function follow() {
    watch({ view: 'policy', script: current.script }, (/** @type {ProgramFrame} */ frame) => {
      disk = frame
      draw()
      if (isStale(current) && current.text === current.base.text) attempt(() => open(current.script, current.file))
    })
  }

  /** Whether the file has changed on disk. A save under way does that too. @param {Draft} draft */
  const isStale = ({ file, base }) => !controls.disabled && (disk.versions[file] ?? base.version) !== base.version

  const fileNames = () => [...new Set([...disk.files, ...draftsOf(current.script).map((draft) => draft.file), current.file])]

  function draw() {
    const { script } = current
    const unsaved = draftsOf(script)
    const scripts = [...new Set(['', ...disk.scripts, ...draftedScripts(), script])].map((name) => ({ name, unsaved: draftsOf(name).length > 0 }))
    keyed(picker, [{ key: 0, scripts, script }], () =>
      h('select', { id: 'program', 'aria-label': t('Policy or plugin'), onchange: (/** @type {{ target: HTMLSelectElement }} */ event) => attempt(() => open(event.target.value, '')) },
        scripts.map(({ name, unsaved }) => h('option', { value: name, selected: name === script }, name ? t('Plugin {0}', name) : t('Policy'), unsaved && ' •'))))
    keyed(fileTabs, fileNames().map((key) => ({ key, open: key === current.file, unsaved: unsaved.some((draft) => draft.file === key) })), (tab) =>
      h('button', { 'aria-current': tab.open && 'true', onclick: () => attempt(() => open(current.script, tab.key)) }, tab.key, tab.unsaved && h('span.dot.asking', { title: t('Not saved') })))
    keyed(clash, unsaved.filter(isStale).map(({ file }) => ({ key: file })), ({ key }) => clashNote(key))
    keyed(problem, disk.problem ? [{ key: disk.problem }] : [], ({ key }) => alertBox('failed', key))
    editor.placeholder = current.file === disk.files.at(-1) ? examples.tests : current.file === disk.files[0] ? examples[script ? 'plugin' : 'policy'] : ''
    discard.hidden = current.text === current.base.text
    replay.hidden = script !== ''
  }

  function edited() {
    if (!current.file) return
    current.text = editor.text
    keep(current)
    draw()
  }

  /** Has a draft begin from the file as it is now, with the draft's text or with the file's. @param {string} file @param {boolean} keepText */
  async function rebase(file, keepText) {
    const { script } = current
    const saved = await read(script, file)
    const draft = draftsOf(script).find((one) => one.file === file)
    keep({ ...saved, text: keepText && draft ? draft.text : saved.text })
    await open(script, file)
  }

  /** @param {string} file */
  const clashNote = (file) => alertBox('waiting', t('{0} has changed on disk since you began to edit.', file),
    h('footer', {},
      h('button', { id: 'take-disk', onclick: () => attempt(() => rebase(file, false)) }, t('Load the file')),
      h('button', { id: 'keep-mine', onclick: () => attempt(() => rebase(file, true)) }, t('Keep my text'))))

  function askToDiscard() {
    const { script, file, base } = current
    confirmFirst(t('Discard your changes?'), file, t('Discard'), async () => {
      keep({ script, file, base, text: base.text })
      await open(script, disk.files.includes(file) ? file : '')
    })
  }

  /** @param {string} title @param {string} value @param {string} hint @param {(name: string) => Promise<void>} create */
  function askForName(title, value, hint, create) {
    formDialog(title, t('Create'), field(t('File name'), h('input.mono', { name: 'name', value, required: true, spellcheck: 'false' }), hint), ({ name }) => create(name.trim()))
  }

  function askForPlugin() {
    askForName(t('New plugin'), 'hello.js', t('It is in force once you save it, with no grants.'), (name) => open(name, ''))
  }

  function askForFile() {
    const { script } = current
    askForName(t('New file'), `${script.replace(/\.\w+$/, '') || 'lib'}/util.js`, t('Import it from another file before you save.'), (name) => open(script, name))
  }

  /** @param {string} action @param {(answer: any, sent: Draft[]) => Child} show */
  async function run(action, show) {
    if (controls.disabled) return
    const { script } = current
    const sent = draftsOf(script).map((draft) => ({ ...draft }))
    const [first, ...others] = sent.map(({ file, text, base }) => ({ file, text, version: base.version }))
    controls.disabled = true
    fill(report, h('p.working', {}, h('span.spinner'), t('Running')))
    try {
      fill(report, show(await api(`policy/${action}`, { script, ...first, others, hours: Number(hours.value) }), sent))
    } catch (error) {
      fill(report, alertBox('failed', messageOf(error)))
      await attempt(() => showPlace(messageOf(error)))
    }
    controls.disabled = false
    if (node.isConnected) follow() // frames that were read before a save are left behind
  }

  /** Selects the first line that an error names. @param {string} message */
  async function showPlace(message) {
    for (const [, path, line] of message.matchAll(/([^\s(]+):(\d+)/g)) {
      const file = fileNames().find((name) => name === path) ?? fileNames().find((name) => path.endsWith(`/${name}`))
      if (!file) continue
      if (file !== current.file) await open(current.script, file)
      return editor.select(Number(line))
    }
  }

  function save() {
    run('save', (/** @type {Record<string, string>} */ versions, sent) => {
      for (const { script, file, text } of sent) {
        const draft = current.script === script && current.file === file ? current : draftsOf(script).find((one) => one.file === file)
        if (draft) keep(Object.assign(draft, { base: { text, version: versions[file] } }))
      }
      disk.versions = { ...disk.versions, ...versions }
      draw()
      return alertBox('done', t('Saved, and in force.'))
    })
  }

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return
    event.preventDefault()
    save()
  }

  attempt(() => open(current.script, recall('file')).catch(() => open('', ''))) // the address may name a file that is gone
  return { node }
}
