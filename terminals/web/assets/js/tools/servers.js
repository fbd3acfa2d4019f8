import { api } from '../api.js'
import { t } from '../i18n.js'
import { confirmFirst, formDialog } from '../parts/dialog.js'
import { fieldsOf, moreFields } from './fields.js'

export function addServer() {
  formDialog(t('Add server'), t('Add'), serverFields({}), (values) => api('servers/add', values))
}

/** @param {string} name */
export async function editServer(name) {
  /** @type {EntryForm} */
  const form = await api('servers/open', { name })
  formDialog(t('Edit {0}', name), t('Save'), serverFields(form.values), (values) => api('servers/edit', { ...form, values }))
}

/** @param {Record<string, string>} values */
function serverFields(values) {
  const { line, lines } = fieldsOf(values)
  const kept = values.env || values.headers ? t('A stand-in such as ***secret-…*** keeps its value.') : undefined
  return [
    line('endpoint', t('Command or URL'), { required: true, placeholder: 'npx -y @modelcontextprotocol/server-memory' },
      t('A command line, an http(s) or ws(s) URL, or a built-in such as git or memory.')),
    values.args && lines('args', t('Arguments'), '', t('One on each line.')),
    line('name', t('Name'), { placeholder: t('Optional') }, values.name && t('The policy and the rules know its tools by this name.')),
    line('description', t('Description'), { class: 'plain', placeholder: t('Optional; the model reads it') }),
    moreFields(t('Environment and headers'), Boolean(kept), () => [
      lines('env', t('Environment'), 'API_KEY=${MY_API_KEY}', kept),
      lines('headers', t('Headers'), 'Authorization: Bearer ${MY_TOKEN}'),
    ]),
    moreFields(t('More keys'), Boolean(values.cwd || values.oauth), () => [
      line('cwd', t('Working folder'), { placeholder: t('Optional') }),
      lines('oauth', t('OAuth client'), 'client_id = "…"', t('Only for a provider with which you have to register one.')),
    ]),
    moreFields(t('Limits on its tools'), Boolean(values.allowed_tools || values.denied_tools), () => [
      lines('allowed_tools', t('Only these tools'), 'read_*', t('One on each line.')),
      lines('denied_tools', t('Never these tools'), 'delete_*'),
    ]),
  ]
}

/** @param {ServerCard} server */
export function removeServer({ name, limits }) {
  const lost = Object.entries(limits ?? {}).map(([key, tools]) => `${key}: ${tools.join(', ')}`).join('; ')
  const text = lost ? t('Its entry will be taken out of the config, with its limits ({0}). To change it and keep them, use Edit.', lost) : t('Its entry will be taken out of the config.')
  confirmFirst(t('Remove {0}?', name), text, t('Remove'), () => api('servers/remove', { name }))
}
