import { api } from '../api.js'
import { t } from '../i18n.js'
import { confirmFirst } from '../parts/dialog.js'
import { fill, h, keyed } from '../parts/dom.js'
import { icon, iconButton } from '../parts/icons.js'
import { alertBox, header } from '../parts/widgets.js'
import { watch } from '../socket.js'
import { addChannel, channelCard } from './channels.js'
import { modelForm } from './model.js'

/** The models and the channels. On a first run, and at #/settings/model, it begins with the main model's form. @param {string[]} path @returns {Page} */
export function settingsPage(path) {
  const [intro, models, editor, channels] = [h('div.intro'), h('div.cards.models'), h('div.model-editor'), h('div.cards.channels')]
  const noChannels = h('p.muted', {}, t('Talk to the agent on Telegram, Slack, Discord, email, QQ, Feishu or WeChat.'))
  const modelsHeading = h('div.section', {}, h('h2', {}, t('Models')), h('button', { id: 'add-model', onclick: () => edit() }, icon('plus'), t('Add model')))
  const sheet = h('div.sheet', { hidden: true }, intro, modelsHeading, models, editor,
    h('div.section', {}, h('h2', {}, t('Channels')), h('button', { id: 'add-channel', onclick: () => addChannel(settings.platforms) }, icon('plus'), t('Add channel'))),
    channels, noChannels)
  /** @type {Settings} */
  let settings

  /** @param {ModelCard} [model] */
  function edit(model) {
    fill(editor, modelForm(settings.providers, model, (trial) => {
      fill(intro)
      modelsHeading.hidden = models.hidden = false
      fill(editor, trial && trialReport(trial))
    }))
  }

  /** @param {ModelCard} model */
  function modelCard(model) {
    const { name } = model
    const remove = () => confirmFirst(t('Remove {0}?', name), t('Its entry will be taken out of the config.'), t('Remove'), () => api('models/remove', { name }))
    const about = `${model.address} · ${model.has_key ? t('With a key') : t('No key')}`
    return h('article.card.server.ready', { 'data-name': name },
      h('header', {}, h('span.tile', {}, icon('spark')),
        h('div', {}, h('h3', {}, h('span', {}, model.model), h('span.tag', {}, name || t('Main'))), h('p.muted', { title: about }, about)),
        name && iconButton('trash', t('Remove'), remove), iconButton('pencil', t('Edit'), () => edit(model))))
  }

  watch({ view: 'settings' }, (/** @type {Settings} */ now) => {
    const opening = !settings
    settings = now
    keyed(models, now.models.map((model) => ({ ...model, key: model.name })), modelCard)
    keyed(channels, now.channels.map((channel) => ({ ...channel, key: channel.name })), (channel) => channelCard(channel, now.platforms))
    noChannels.hidden = now.channels.length > 0
    sheet.hidden = false
    if (!opening || !(now.first_run || path[0] === 'model')) return
    modelsHeading.hidden = models.hidden = true
    fill(intro, h('h2', {}, t('Connect a model')),
      h('p.muted', {}, t('Choose a provider, paste a key and pick a model that can call tools. It is saved in {0} once it has answered.', now.folder)))
    edit(now.models[0])
  })
  return { node: h('section.page.tools.settings', {}, header(t('Settings')), h('div.scroller', {}, sheet)) }
}

/** @param {ModelTrial} trial */
const trialReport = ({ detail, doubtful, warnings }) =>
  alertBox(doubtful || warnings ? 'waiting' : 'done',
    doubtful ? [t('Saved, with a doubt:'), ' ', detail] : t('Saved. The model has answered, and can call tools.'),
    warnings?.map((warning) => h('p', {}, warning)),
    h('footer', {}, h('a', { href: '#/chat' }, t('Start a chat')), h('a', { href: '#/tools' }, t('Add tools'))))
