import { api } from '../api.js'
import { t } from '../i18n.js'
import { codeBlock, indent, parsed, valueBlock } from '../parts/code.js'
import { field, formDialog } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { duration } from '../parts/format.js'
import { icon } from '../parts/icons.js'
import { alertBox } from '../parts/widgets.js'

const literal = { spellcheck: 'false', autocapitalize: 'off' }

export function addServer() {
  formDialog(t('Add server'), t('Add'), [
    field(t('Command or URL'), h('input.mono', { name: 'endpoint', required: true, placeholder: 'npx -y @modelcontextprotocol/server-memory', ...literal }),
      t('A command line, an http(s) or ws(s) URL, or a built-in such as git or memory.')),
    field(t('Name'), h('input', { name: 'name', placeholder: t('Optional'), ...literal })),
    field(t('Description'), h('input', { name: 'description', placeholder: t('Optional; the model reads it') })),
    fold('more', { class: 'minor' }, [icon('chevron'), t('Environment and headers')], () => [
      field(t('Environment'), h('textarea.mono', { name: 'env', rows: 2, placeholder: 'API_KEY=${MY_API_KEY}', ...literal })),
      field(t('Headers'), h('textarea.mono', { name: 'headers', rows: 2, placeholder: 'Authorization: Bearer ${MY_TOKEN}', ...literal })),
    ]),
  ], (form) => api('servers/add', { ...form, env: pairs(form.env, '='), headers: pairs(form.headers, ':') }))
}

/** Reads a name and a value from each line. @param {string | undefined} text @param {string} separator */
function pairs(text, separator) {
  return Object.fromEntries((text ?? '').split('\n').filter((line) => line.trim()).map((line, i) => {
    const at = line.indexOf(separator)
    if (at < 1) throw new Error(t('Line {0} should read NAME{1}VALUE.', i + 1, separator))
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()]
  }))
}

export function importServers() {
  const placeholder = indent('{"mcpServers":{"memory":{"command":"npx","args":["-y","@modelcontextprotocol/server-memory"]}}}')
  formDialog(t('Import JSON'), t('Import'),
    field(t('The mcpServers JSON of another client, or of a README'), h('textarea.mono', { name: 'text', rows: 12, required: true, placeholder, ...literal })),
    async (form) => {
      /** @type {{ warnings: string[] }} */
      const { warnings } = await api('servers/import', form)
      return warnings.length > 0 ? alertBox('waiting', warnings.map((text) => h('p', {}, text))) : undefined
    })
}

/** @type {Record<string, unknown>} */
const blanks = { string: '', number: 0, integer: 0, boolean: false, array: [], object: {} }

/** @param {string} server @param {Tool} tool */
export function tryTool(server, tool) {
  const name = `${server}.${tool.name}`
  const { required, properties } = /** @type {{ required?: string[], properties?: Record<string, { type: string }> }} */ (parsed(tool.schema) ?? {})
  const outline = Object.fromEntries((Array.isArray(required) ? required : []).map((key) => [key, blanks[properties?.[key]?.type ?? ''] ?? null]))
  formDialog(name, t('Run'), [
    h('p.muted', {}, tool.description),
    field(t('Arguments'), h('textarea.mono', { name: 'args', rows: 5, ...literal }, JSON.stringify(outline, null, 2)),
      tool.read_only ? undefined : t('This runs for real, without asking.')),
    fold('schema', { class: 'minor' }, [icon('chevron'), t('Schema')], () => codeBlock(indent(tool.schema), 'json', '')),
  ], async ({ args }) => {
    const began = performance.now()
    /** @type {ToolResult} */
    const result = await api('tools/call', { name, args })
    if (result.is_error) return alertBox('failed', result.text)
    const images = (result.images ?? []).map(({ data }) => new Blob([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], { type: 'application/octet-stream' }))
    return h('div', {}, valueBlock(result.text, `${t('Result')} · ${duration(performance.now() - began)}`),
      images.map((image) => h('img', { src: URL.createObjectURL(image), alt: t('Image') })))
  })
}
