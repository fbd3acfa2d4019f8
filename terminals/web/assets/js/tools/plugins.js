import { Refusal, api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { attempt, confirmFirst, formDialog, toast } from '../parts/dialog.js'
import { h } from '../parts/dom.js'
import { alertBox } from '../parts/widgets.js'
import { fieldsOf, moreFields, working } from './fields.js'

const maxPlugin = 128 << 20

/**
 * Adds a file as a plugin. It asks before that replaces one.
 * @param {File} file
 * @param {HTMLElement} notes where it says how that is going
 * @param {ServerCard[]} present
 */
export async function uploadPlugin(file, notes, present) {
  const name = file.name.replace(/\.[^.]*$/, '')
  const send = (query = '') => api(`plugins?name=${encodeURIComponent(file.name)}${query}`, file)
  const note = notes.appendChild(working(t('Loading {0}…', file.name)))
  try {
    if (file.size > maxPlugin) throw new Error(t('{0} is over the limit of {1} MiB.', file.name, maxPlugin >> 20))
    await send()
    toast(t('Added {0}.', file.name))
  } catch (error) {
    const old = present.find((plugin) => plugin.name === name)
    if (error instanceof Refusal && error.status === 409) {
      const text = old?.pinned ? t('The plugin is pinned to the file that you trusted. That file will be deleted, and the new one gets its pin and its grants.') : t('The old file will be deleted, and the new one gets its grants.')
      confirmFirst(t('Replace {0}?', name), text, t('Replace'), () => send('&replace').then(() => toast(t('Replaced {0}.', name))))
    } else {
      toast(messageOf(error), 'failed')
      const configure = () => attempt(() => configureFirst(name, () => { offer.remove(); return uploadPlugin(file, notes, present) }))
      const offer = alertBox('waiting', t('{0} was not added. Some plugins load only with their config.', file.name),
        h('footer', {}, h('button', { onclick: configure }, t('Give it a config')), h('button', { onclick: () => offer.remove() }, t('Close'))))
      if (error instanceof Refusal && !old) notes.append(offer)
    }
  }
  note.remove()
}

/** @param {Record<string, string>} values */
const configField = (values) => fieldsOf(values).lines('config', t('Config'), 'api_key = "${MY_API_KEY}"', t('TOML, which the plugin reads.'))

/** @param {string} name @param {() => unknown} then */
async function configureFirst(name, then) {
  /** @type {EntryForm} */
  const form = await api('plugins/open', { name })
  formDialog(name, t('Save'), configField(form.values), async (values) => {
    await api('plugins/edit', { ...form, values })
    then()
  })
}

/** @param {string} name */
export async function grantPlugin(name) {
  /** @type {EntryForm} */
  const form = await api('plugins/open', { name })
  const { lines, box } = fieldsOf(form.values)
  formDialog(t('Grants of {0}', name), t('Save'), [
    h('p.muted', {}, t('It reaches nothing but what is listed here, one on each line. Paths start from the agent folder.')),
    h('div.pairs', {},
      lines('hosts', t('Hosts that it may reach'), 'api.example.com'), lines('tools', t('Tools that it may call'), 'time.now'),
      lines('read', t('Paths that it may read'), 'notes'), lines('write', t('Paths that it may write'), 'reports'),
      lines('events', t('Events that it may hear'), 'webhook.*')),
    box('send', t('It may send you messages')), box('model', t('It may run the model')), box('pin', t('Pin it, so that a changed file does not load')),
    moreFields(t('Config'), Boolean(form.values.config), () => configField(form.values)),
  ], (values) => api('plugins/edit', { ...form, values }))
}

export function installPlugin() {
  const { line, lines } = fieldsOf()
  formDialog(t('Install a plugin'), t('Install'), [
    line('address', t('Address'), { required: true, placeholder: 'oci://registry.example.com/tools/weather:1' }, t('oci://, https:// or a path. It is pinned, and gets no grants.')),
    line('name', t('Name'), { placeholder: t('Optional') }),
    moreFields(t('Require a signature'), false, () => [
      lines('public_key', t('Public key'), '-----BEGIN PUBLIC KEY-----'),
      line('signer', t('Or a keyless signer')), line('issuer', t('Issuer'), { placeholder: t('Optional') }),
    ]),
  ], (values) => api('plugins/install', Object.fromEntries(Object.entries(values).map(([key, value]) => [key, value.trim()]))))
}

/** @param {string} name */
export function updatePlugin(name) {
  formDialog(t('Update {0}?', name), t('Update'), h('p.muted', {}, t('It is fetched from its source again. The new file gets the pin and the grants.')),
    async () => toast((await api('plugins/update', { name })) ? t('Replaced {0}.', name) : t('{0} is up to date.', name)))
}

/** @param {ServerCard} plugin */
export function removePlugin({ name, installed }) {
  const text = installed ? t('Its file, grants and config will be deleted. Its state is kept.') : t('Its file, grants and config will be deleted, and this may be the only copy. Its state is kept.')
  confirmFirst(t('Remove {0}?', name), text, t('Remove'), () => api('plugins/remove', { name }))
}
