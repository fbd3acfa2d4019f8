import { api, messageOf } from '../api.js'
import { t } from '../i18n.js'
import { field } from '../parts/dialog.js'
import { fill, h } from '../parts/dom.js'
import { alertBox } from '../parts/widgets.js'
import { fieldsOf, literal, secret, working } from '../tools/fields.js'

/** @type {Record<string, string>} */
const providerNames = { 'Ollama, on this machine': t('Ollama, on this machine'), "Another server with OpenAI's API": t('Another server with OpenAI’s API') }

/**
 * The form that chooses a model, tries it, and saves it once it has answered.
 * @param {Provider[]} providers the last of which is any other server
 * @param {ModelCard | undefined} current the model to change, or none to add an alias
 * @param {(trial?: ModelTrial) => void} done gets nothing if the form was given up
 */
export function modelForm(providers, current, done) {
  const usual = providers.findIndex(({ address }) => address === current?.address)
  const provider = h('select', { name: 'provider', onchange: changeProvider }, providers.map(({ name }, i) => h('option', { value: i }, providerNames[name] ?? name)))
  provider.selectedIndex = usual < 0 && current ? providers.length - 1 : Math.max(usual, 0)
  const address = h('input.mono', { name: 'address', required: true, value: current?.address ?? providers[0].address, placeholder: 'http://127.0.0.1:8080/v1', oninput: showKey, ...literal })
  const key = h('input.mono', { name: 'key', ...secret })
  const keyField = field(t('API key'), key, t('It is kept in .env beside the config, and never shown again.'))
  const model = h('input.mono', { name: 'model', value: current?.model, oninput: showChoices, 'aria-label': t('Model'), ...literal })
  const [choices, outcome] = [h('div.choices'), h('div.outcome')]
  const controls = h('fieldset', {},
    !current && fieldsOf().line('alias', t('Alias'), { required: true, pattern: '[^\\s]+', placeholder: 'fast' }, t('The name by which /model and the policy choose it.')),
    field(t('Provider'), provider), field(t('Address'), address), keyField,
    h('div.field', {}, h('span', {}, t('Model')), h('div.beside', {}, model, h('button', { type: 'button', id: 'list', onclick: list }, t('List models'))), choices))
  const save = h('button.primary', { id: 'try' }, t('Try and save'))
  const form = h('form.card.model-form', { autocomplete: 'off', onsubmit: submit }, controls, outcome,
    h('footer', {}, h('button', { type: 'button', onclick: cancel }, t('Cancel')), save))
  /** @type {string[]} */
  let names = []
  const leaving = new AbortController()

  function cancel() {
    leaving.abort()
    done()
  }

  /** A key that was typed for one provider must not go to the next. */
  function changeProvider() {
    address.value = providers[provider.selectedIndex].address
    key.value = model.value = ''
    names = []
    fill(outcome)
    showKey()
    showChoices()
  }

  function showKey() {
    keyField.hidden = !providers[provider.selectedIndex].takes_key
    key.placeholder = current?.has_key && address.value === current.address ? t('Leave it empty to keep the saved one') : ''
  }

  function showChoices() {
    const wanted = names.includes(model.value) ? '' : model.value.trim().toLowerCase()
    const matching = names.filter((name) => name.toLowerCase().includes(wanted))
    fill(choices, (matching.length ? matching : names).map((name) => h('button', { type: 'button', 'aria-pressed': String(name === model.value), onclick: () => choose(name) }, name)))
  }

  /** @param {string} name */
  function choose(name) {
    model.value = name
    for (const button of choices.children) button.setAttribute('aria-pressed', String(button.textContent === name))
  }

  /** @param {string} action @param {string} note @param {(answer: any) => void} take */
  async function ask(action, note, take) {
    const values = Object.fromEntries(new FormData(form))
    controls.disabled = save.disabled = true
    fill(outcome, working(note))
    try {
      take(await api(`models/${action}`, { alias: current?.name, ...values, provider: provider.selectedIndex }, leaving.signal))
      fill(outcome)
    } catch (error) {
      fill(outcome, alertBox('failed', messageOf(error)))
    }
    controls.disabled = save.disabled = false
  }

  function list() {
    return ask('list', t('Asking for its models…'), (listed) => {
      names = listed
      showChoices()
    })
  }

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault()
    return model.value.trim() ? ask('connect', t('Trying {0}…', model.value), done) : list()
  }

  showKey()
  return form
}
