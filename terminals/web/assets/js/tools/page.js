import { t } from '../i18n.js'
import { h, keyed } from '../parts/dom.js'
import { icon } from '../parts/icons.js'
import { emptyState, filePicker, header } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { pluginCard, serverCard } from './cards.js'
import { importServers } from './import.js'
import { installPlugin, uploadPlugin } from './plugins.js'
import { addServer } from './servers.js'

/** @returns {Page} */
export function toolsPage() {
  const [servers, plugins, loading] = [h('div.cards.servers'), h('div.cards.plugins'), h('div.cards')]
  const noServers = emptyState('tools', t('No servers'), h('p', {}, t('Add an MCP server, or paste the JSON from its README.')))
  const picker = filePicker('.wasm,.js,.mjs,.ts', install)
  noServers.hidden = true
  /** @type {ServerCard[]} */
  let present = []

  /** @param {File[]} files */
  async function install(files) {
    for (const file of files) await uploadPlugin(file, loading, present)
  }

  watch({ view: 'tools' }, (/** @type {{ servers: ServerCard[], plugins: ServerCard[] }} */ now) => {
    keyed(servers, now.servers.map((card) => ({ ...card, key: card.name })), serverCard)
    keyed(plugins, now.plugins.map((card) => ({ ...card, key: card.name })), pluginCard)
    present = now.plugins
    noServers.hidden = now.servers.length > 0
  })

  const node = h('section.page.tools', { 'data-drop': t('Drop a .wasm, .js or .ts file to add it as a plugin') },
    header(t('Tools'),
      h('button', { id: 'import', onclick: importServers }, t('Import JSON')),
      h('button.primary', { id: 'add', onclick: addServer }, icon('plus'), t('Add server'))),
    h('div.scroller', {}, h('div.sheet', {},
      h('h2.section', {}, t('Servers')), servers, noServers,
      h('div.section', {}, h('h2', {}, t('Plugins')), h('button', { id: 'install', onclick: installPlugin }, icon('down'), t('Install'))), plugins, loading,
      h('button.dropzone', { onclick: () => picker.click() }, icon('upload'),
        h('strong', {}, t('Drop a .wasm, .js or .ts file here, or choose one')),
        h('span.muted', {}, t('It runs in a sandbox, and reaches nothing until you grant it.'))),
      picker)))
  return { node, onFiles: install }
}
