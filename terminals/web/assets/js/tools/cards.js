import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, badge } from '../parts/widgets.js'
import { logIn } from './login.js'
import { grantPlugin, removePlugin, updatePlugin } from './plugins.js'
import { editServer, removeServer } from './servers.js'
import { tryTool } from './try.js'

/** @type {Record<string, string>} */
const kindNames = { builtin: t('Built in'), http: 'HTTP', sse: 'SSE', websocket: 'WebSocket', wasi: 'WASI', 'wasi-json': 'WASI', extism: 'Extism', javascript: 'JavaScript' }

/** @param {ServerCard} server */
export function serverCard(server) {
  const { name, health } = server
  const edit = () => attempt(() => editServer(name))
  const login = () => attempt(() => logIn('servers', name))
  const troubled = ['failed', 'silent', 'login'].includes(health)
  const remedies = h('div.remedies', {},
    health === 'login' ? h('button.primary', { onclick: login }, t('Log in')) : h('button', { onclick: edit }, icon('pencil'), t('Edit')),
    server.kind !== 'builtin' && h('button', { onclick: () => attempt(() => api('servers/retry', { name })) }, icon('retry'), t('Retry')),
    server.remote && health === 'failed' && h('button', { onclick: login }, t('Log in')))
  const limits = tags(server.limits)
  return card(server, { builtin: 'tools', stdio: 'code' }[server.kind] ?? 'globe',
    [iconButton('trash', t('Remove'), () => removeServer(server)), iconButton('pencil', t('Edit'), edit), toggle('servers', server)],
    [troubled && remedies, limits.length > 0 && h('dl.facts', {}, h('dt', {}, t('Limits')), h('dd', {}, limits))])
}

/** @param {ServerCard} plugin */
export function pluginCard(plugin) {
  const { name } = plugin
  const grants = tags(plugin.grants)
  const controls = [
    iconButton('trash', t('Remove'), () => removePlugin(plugin)),
    plugin.installed && iconButton('retry', t('Update'), () => updatePlugin(name)),
    iconButton('shield', t('Grants'), () => attempt(() => grantPlugin(name))),
    toggle('plugins', plugin),
  ]
  return card(plugin, 'cube', controls, h('dl.facts', {},
    h('dt', {}, t('Grants')), h('dd', {}, grants.length ? grants : h('span.muted', {}, t('None')), plugin.pinned && h('span.tag', {}, t('Pinned'))),
    plugin.handlers && [h('dt', {}, t('Handles')), h('dd', {}, plugin.handlers.map((handler) => h('code.tag', {}, handler)))]))
}

/** @param {Record<string, string[]>} [lists] */
const tags = (lists = {}) => Object.entries(lists).map(([name, values]) => h('code.tag', {}, values.length ? `${name}: ${values.join(', ')}` : name))

/** @param {'servers' | 'plugins'} kind @param {ServerCard} server */
function toggle(kind, { name, health }) {
  const on = health !== 'off'
  return h('button.switch', { role: 'switch', 'aria-checked': String(on), 'aria-label': t('Use {0}', name), onclick: () => attempt(() => api(`${kind}/enable`, { name, on: !on })) })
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
