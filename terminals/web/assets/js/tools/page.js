import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { toast } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { icon } from '../parts/icons.js'
import { emptyState, filePicker, header } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { pluginCard, serverCard } from './cards.js'
import { addServer, importServers } from './dialogs.js'

const maxPlugin = 128 << 20

/** @returns {Page} */
export function toolsPage() {
  const [servers, plugins, loading] = [h('div.cards.servers'), h('div.cards.plugins'), h('div')]
  const noServers = emptyState('tools', t('No servers'), h('p', {}, t('Add an MCP server, or paste the JSON from its README.')))
  const picker = filePicker('.wasm', install)
  noServers.hidden = true

  /** @param {File[]} files */
  async function install(files) {
    for (const file of files) {
      const note = loading.appendChild(h('p.working', { role: 'status' }, h('span.spinner'), t('Loading {0}…', file.name)))
      try {
        if (file.size > maxPlugin) throw new Error(t('{0} is over the limit of {1} MiB.', file.name, maxPlugin >> 20))
        await api(`plugins?name=${encodeURIComponent(file.name)}`, file)
        toast(t('Added {0}.', file.name))
      } catch (error) {
        toast(messageOf(error), 'failed')
      }
      note.remove()
    }
  }

  watch({ view: 'tools' }, (/** @type {{ servers: ServerCard[], plugins: ServerCard[] }} */ now) => {
    keyed(servers, now.servers.map((card) => ({ ...card, key: card.name })), serverCard)
    keyed(plugins, now.plugins.map((card) => ({ ...card, key: card.name })), pluginCard)
    noServers.hidden = now.servers.length > 0
  })

  const node = h('section.page.tools', { 'data-drop': t('Drop a .wasm file to add it as a plugin') },
    header(t('Tools'),
      h('button', { id: 'import', onclick: importServers }, t('Import JSON')),
      h('button.primary', { id: 'add', onclick: addServer }, icon('plus'), t('Add server'))),
    h('div.scroller', {}, h('div.sheet', {},
      h('h2.section', {}, t('Servers')), servers, noServers,
      h('h2.section', {}, t('Plugins')), plugins, loading,
      h('button.dropzone', { onclick: () => picker.click() }, icon('upload'),
        h('strong', {}, t('Drop a .wasm file here, or choose one')),
        h('span.muted', {}, t('It runs in a sandbox, and reaches nothing until you grant it.'))),
      picker)))
  return { node, onFiles: install }
}
