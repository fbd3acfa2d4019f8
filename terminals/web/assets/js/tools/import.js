import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { indent } from '../parts/code.js'
import { field, formDialog } from '../parts/dialog.js'
import { h } from '../parts/dom.js'
import { alertBox } from '../parts/widgets.js'
import { literal } from './fields.js'

/** @type {Record<string, string>} */
const outcomes = { added: t('Added'), updated: t('Updated'), existed: t('Already there'), skipped: t('Skipped'), clashed: t('Name taken') }

export function importServers() {
  const placeholder = indent('{"mcpServers":{"memory":{"command":"npx","args":["-y","@modelcontextprotocol/server-memory"]}}}')
  formDialog(t('Import JSON'), t('Import'),
    field(t('The mcpServers JSON of another client, or of a README'), h('textarea.mono', { name: 'text', rows: 10, required: true, placeholder, ...literal })),
    ({ text }) => importText(text, 'report'))
}

/** Imports, and returns the report. @param {string} text @param {string} onClash @returns {Promise<HTMLElement>} */
async function importText(text, onClash) {
  /** @type {{ servers: Imported[] }} */
  const { servers } = await api('servers/import', { text, on_clash: onClash })
  /** @param {string} choice */
  const settle = async (choice) => {
    choices.disabled = true
    report.replaceWith(await importText(text, choice).catch((error) => alertBox('failed', messageOf(error))))
  }
  const choices = h('fieldset', {},
    h('button', { type: 'button', onclick: () => settle('update') }, t('Update mine')),
    h('button', { type: 'button', onclick: () => settle('') }, t('Keep both')))
  const report = h('div', { role: 'status' }, h('ul.imported', {}, servers.map(row)),
    servers.some((server) => server.status === 'clashed') &&
      alertBox('waiting', t('A different server has that name. An update replaces its command or URL, environment and headers, and keeps its limits on tools.'), h('footer', {}, choices)))
  return report
}

/** @param {Imported} server */
function row({ name, status, renamed_from: wanted, reason, needs, ignored }) {
  const written = status === 'added' || status === 'updated'
  const notes = [
    wanted && t('Renamed, since another server is named {0}.', wanted),
    status === 'skipped' && t('It {0}.', reason ?? ''),
    written && reason && (needs ? t('Switched off until {0} is set in .env.', needs.join(', ')) : t('Switched off: it {0}.', reason)),
    written && ignored && t('Ignored: {0}.', ignored.join(', ')),
  ]
  return h('li', { 'data-name': name }, h('code', {}, name), h('span.tag', { class: { skipped: 'failed', clashed: 'asking' }[status] }, outcomes[status]),
    notes.map((note) => note && h('p.muted', {}, note)))
}
