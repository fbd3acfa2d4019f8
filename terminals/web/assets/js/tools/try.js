import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { codeBlock, indent, parsed, valueBlock } from '../parts/code.js'
import { field, formDialog } from '../parts/dialog.js'
import { fill, fold, h } from '../parts/dom.js'
import { duration } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { alertBox } from '../parts/widgets.js'
import { literal, working } from './fields.js'

/** @type {Record<string, unknown>} */
const blanks = { string: '', number: 0, integer: 0, boolean: false, array: [], object: {} }

/** Stop, or closing the dialog, cancels a call. @param {string} server @param {Tool} tool */
export function tryTool(server, tool) {
  const name = `${server}.${tool.name}`
  const { required, properties } = /** @type {{ required?: string[], properties?: Record<string, { type: string }> }} */ (parsed(tool.schema) ?? {})
  const outline = Object.fromEntries((Array.isArray(required) ? required : []).map((key) => [key, blanks[properties?.[key]?.type ?? ''] ?? null]))
  const shown = h('div')
  let call = new AbortController()
  const run = formDialog(name, t('Run'), [
    h('p.muted', {}, tool.description),
    field(t('Arguments'), h('textarea.mono', { name: 'args', rows: 5, ...literal }, JSON.stringify(outline, null, 2)),
      tool.read_only ? undefined : t('This runs for real, without asking.')),
    fold('schema', { class: 'minor' }, [icon('chevron'), t('Schema')], () => codeBlock(indent(tool.schema), 'json', '')),
  ], async ({ args }) => {
    const { signal } = (call = new AbortController())
    fill(shown, h('div.calling', {}, working(t('Running')), h('button', { type: 'button', onclick: () => call.abort() }, icon('stop'), t('Stop'))))
    run.closest('form')?.querySelector('.outcome')?.replaceChildren(shown)
    const began = performance.now()
    try {
      fill(shown, resultOf(await api('tools/call', { name, args }, signal), performance.now() - began))
    } catch (error) {
      fill(shown, signal.aborted ? alertBox('waiting', t('Stopped. The tool may have done part of its work.')) : alertBox('failed', messageOf(error)))
    }
    return shown
  })
  run.closest('dialog')?.addEventListener('close', () => call.abort())
}

/** @param {ToolResult} result @param {number} time */
function resultOf(result, time) {
  if (result.is_error) return alertBox('failed', result.text)
  const images = (result.images ?? []).map(({ data }) => new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], { type: 'application/octet-stream' }))
  return [valueBlock(result.text, `${t('Result')} · ${duration(time)}`), images.map((image) => h('img', { src: URL.createObjectURL(image), alt: t('Image') }))]
}
