import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt, confirmFirst } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, badge } from '../parts/widgets.js'
import { tryTool } from './dialogs.js'

/** @type {Record<string, string>} */
const kindNames = { builtin: t('Built in'), http: 'HTTP', sse: 'SSE', websocket: 'WebSocket', wasi: 'WASI', 'wasi-json': 'WASI', extism: 'Extism' }

/** @param {ServerCard} server */
export function serverCard(server) {
  const { name } = server
  const on = server.health !== 'off'
  const toggle = h('button.switch', { role: 'switch', 'aria-checked': String(on), 'aria-label': t('Use {0}', name), onclick: () => attempt(() => api('servers/enable', { name, on: !on })) })
  const remove = () => confirmFirst(t('Remove {0}?', name), t('Its entry will be taken out of the config.'), t('Remove'), () => api('servers/remove', { name }))
  return card(server, { builtin: 'tools', stdio: 'code' }[server.kind] ?? 'globe', [iconButton('trash', t('Remove'), remove), toggle])
}

/** @param {ServerCard} plugin */
export function pluginCard(plugin) {
  const grants = Object.entries(plugin.grants ?? {}).map(([name, values]) => h('code.tag', {}, values.length ? `${name}: ${values.join(', ')}` : name))
  return card(plugin, 'cube', null, h('dl.facts', {},
    h('dt', {}, t('Grants')), h('dd', {}, grants.length ? grants : h('span.muted', {}, t('None. Give some with: mcp-agent plugin grant {0}', plugin.name))),
    plugin.handlers && [h('dt', {}, t('Handles')), h('dd', {}, plugin.handlers.map((handler) => h('code.tag', {}, handler)))]))
}

/** @param {ServerCard} server @param {string} iconName @param {Child} controls @param {Child} [facts] */
function card(server, iconName, controls, facts) {
  const { tools } = server
  const origin = [kindNames[server.kind] ?? server.kind, server.endpoint, server.description].filter(Boolean).join(' · ')
  const summary = [icon('chevron'), h('span', {}, tools.length === 1 ? t('1 tool') : t('{0} tools', tools.length)), h('span.gist', {}, tools.map((tool) => tool.name).join(', '))]
  return h('article.card.server', { class: server.health, 'data-name': server.name },
    h('header', {}, h('span.tile', {}, icon(iconName)), h('div', {}, h('h3', {}, h('span', {}, server.name), badge(server.health)), h('p.muted', { title: origin }, origin)), controls),
    server.error && alertBox('failed', server.error),
    facts,
    tools.length > 0 && fold('tools', { class: 'minor' }, summary, () => tools.map((tool) => toolRow(server.name, tool))))
}

/** @param {string} server @param {Tool} tool */
function toolRow(server, tool) {
  const rule = tool.denied ? h('span.tag.failed', {}, t('Denied')) : tool.asks && h('span.tag.asking', {}, t('Asks first'))
  return h('div.tool', { 'data-name': tool.name },
    h('div', {}, h('h4', {}, h('code', {}, tool.name), tool.read_only && h('span.tag', {}, t('Read-only')), rule), h('p.muted', {}, tool.description)),
    h('button', { disabled: tool.denied, onclick: () => tryTool(server, tool) }, icon('play'), t('Try')))
}
