import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt, confirmFirst, field, formDialog, toast } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, badge } from '../parts/widgets.js'
import { fieldsOf, moreFields, secret } from '../tools/fields.js'
import { logIn } from '../tools/login.js'

/** What to tell of each platform, and the keys to show beside the required ones. @type {Record<string, { title: string, hint: string, keys?: string[] }>} */
const guides = {
  telegram: { title: 'Telegram', hint: t('Send /newbot to @BotFather, and copy the token that it gives.') },
  slack: { title: 'Slack', hint: t('Make an app with Socket Mode, and copy its bot token and its app-level token.') },
  discord: { title: 'Discord', hint: t('Make an application in the Developer Portal, and copy the token from its page Bot.') },
  email: { title: t('Email'), hint: t('Give the agent a mailbox of its own. owner is the address that you write from.'), keys: ['address', 'owner', 'imap', 'smtp', 'password'] },
  qq: { title: 'QQ', hint: t('Make a bot on the platform, and copy its id and its secret.') },
  feishu: { title: t('Feishu'), hint: t('Make a bot on the platform, and copy its id and its secret.') },
  weixin: { title: t('WeChat'), hint: t('It needs no keys. Save it, and then log in with a QR code.') },
}

/** @param {string} type */
const titleOf = (type) => guides[type]?.title ?? type

/** @param {ChannelCard} channel @param {Platform[]} platforms */
export function channelCard(channel, platforms) {
  const { name, health, error, owner } = channel
  const remove = () => confirmFirst(t('Remove {0}?', name), t('It disconnects, and its entry is taken out of the config. Its chats are kept.'), t('Remove'), () => api('channels/remove', { name }))
  const about = [titleOf(channel.type), owner ? t('Owner: {0}', owner) : t('No owner yet'), channel.is_server && t('Changed on the Tools page')].filter(Boolean).join(' · ')
  const remedies = [
    channel.has_login && h('button', { onclick: () => attempt(() => logIn('channels', name)) }, t('Log in')),
    !owner && !channel.has_login && h('button', { onclick: pair }, t('Pair')),
    error && h('button', { onclick: () => attempt(() => api('channels/retry', { name })) }, icon('retry'), t('Retry')),
  ]
  return h('article.card.server', { class: health, 'data-name': name },
    h('header', {}, h('span.tile', {}, icon('chat')), h('div', {}, h('h3', {}, h('span', {}, name), badge(health)), h('p.muted', { title: about }, about)),
      !channel.is_server && [iconButton('trash', t('Remove'), remove), iconButton('pencil', t('Edit'), () => attempt(() => editChannel(channel, platforms)))]),
    error && alertBox('failed', error),
    remedies.some(Boolean) && h('div.remedies', {}, remedies))
}

/** @param {Platform[]} platforms */
export function addChannel(platforms) {
  const keys = h('div.keys')
  const type = h('select', { name: 'type', onchange: showKeys }, platforms.map(({ name }) => h('option', { value: name }, titleOf(name))))
  function showKeys() {
    fill(keys, keyFields(platforms[type.selectedIndex]))
  }
  showKeys()
  formDialog(t('Add channel'), t('Try and save'), [field(t('Platform'), type), keys], (values) => api('channels/save', { type: type.value, values }))
}

/** @param {ChannelCard} channel @param {Platform[]} platforms */
async function editChannel({ name, type }, platforms) {
  /** @type {EntryForm} */
  const form = await api('channels/open', { name })
  const fields = platforms.filter((platform) => platform.name === type).map((platform) => keyFields(platform, form.values))
  formDialog(t('Edit {0}', name), t('Try and save'), fields, (values) => api('channels/save', { ...form, values }))
}

/** @param {Platform} platform @param {Record<string, string>} [saved] */
function keyFields({ name, keys }, saved) {
  const { line } = fieldsOf(saved)
  /** @param {Platform['keys'][0]} one */
  const isUsual = (one) => one.required || Boolean(saved?.[one.key]) || guides[name]?.keys?.includes(one.key)
  /** @param {Platform['keys'][0]} one */
  const input = (one) => (one.secret
    ? line(one.key, one.key, { ...secret, required: one.required && !saved, placeholder: saved && t('Leave it empty to keep the saved one') }, t('It is kept in .env beside the config, and never shown again.'))
    : line(one.key, one.key, { required: one.required }))
  return [!saved && h('p.muted', {}, guides[name]?.hint), keys.filter(isUsual).map(input), moreFields(t('More keys'), false, () => keys.filter((one) => !isUsual(one)).map(input))]
}

function pair() {
  formDialog(t('Pair'), t('Pair'), [
    h('p.muted', {}, t('Write to the bot, and it answers with a code. Whoever got the code becomes the owner there, so enter only your own.')),
    fieldsOf().line('code', t('Code'), { required: true }),
  ], async ({ code }) => {
    await api('channels/pair', { code: code.trim().split(/\s+/).at(-1) }) // the bot's whole line may be pasted
    toast(t('Paired.'))
  })
}
