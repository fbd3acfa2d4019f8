import { t } from './i18n.js'
import { keyed, storedKey } from './key.js'
import { h } from './parts/dom.js'

const query = new URLSearchParams(location.search)
const refused = query.has('token')

// A browser cannot send the key with its request for a page, so the plain address comes here first.
if (storedKey() && query.get('key') !== storedKey() && !refused) location.replace(keyed('./') + location.hash)
else document.body.append(
  h('form.signin.card', { action: './' },
    h('img', { src: 'assets/icon.svg', alt: '', width: 44, height: 44 }),
    h('h1', {}, 'mcp-agent'),
    h('p.muted', {}, t('Open the link that the agent printed at its start, or enter the token.')),
    h('input', { name: 'token', type: 'password', required: true, autofocus: true, placeholder: t('Token'), 'aria-label': t('Token') }),
    refused && h('p.alert.failed', { role: 'alert' }, t('That is not the token.')),
    h('button.primary', {}, t('Sign in'))),
)
