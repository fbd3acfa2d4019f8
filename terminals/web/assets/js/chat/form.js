import { api } from '../api.js'
import { t } from '../i18n.js'
import { attempt, field } from '../parts/dialog.js'
import { h, keyed } from '../parts/dom.js'
import { icon } from '../parts/icons.js'

/** @param {HTMLElement} parent @param {Form[]} forms */
export function showForms(parent, forms) {
  keyed(parent, forms.map((form) => ({ ...form, key: form.id })), formCard)
}

/** @param {Form} form */
function formCard({ id, message, schema }) {
  /** @type {{ properties?: Record<string, FormField>, required?: string[] }} */
  const { properties, required } = JSON.parse(schema)
  const fields = Object.entries(properties ?? {}).map(([name, wanted]) => ({ name, wanted, ...control(wanted, { name, required: required?.includes(name) }) }))
  /** @param {object} [values] */
  const answer = (values) => attempt(() => api('forms/answer', { id, values }))
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault()
    answer(Object.fromEntries(fields.map(({ name, read }) => [name, read()])))
  }
  return h('form.approval.card', { onsubmit },
    h('header', {}, icon('chat'), h('strong', {}, t('A server asks'))),
    h('p', {}, message),
    fields.map(({ name, wanted, node }) => field(wanted.title ?? name, node, wanted.description)),
    h('fieldset', {}, h('button.primary', {}, t('Send')), h('button.deny', { type: 'button', onclick: () => answer() }, t('Decline'))))
}

/**
 * What is left empty reads as undefined, and so stays out of the answer.
 * @param {FormField} wanted
 * @param {{ name: string, required?: boolean }} attributes
 * @returns {{ node: HTMLElement, read(): unknown }}
 */
function control(wanted, attributes) {
  const source = wanted.items ?? wanted
  const choices = source.oneOf ?? source.anyOf ?? source.enum?.map((value, i) => ({ const: value, title: source.enumNames?.[i] }))
  if (choices) {
    const multiple = wanted.type === 'array'
    const node = h('select', { ...attributes, multiple }, !multiple && h('option'),
      choices.map((choice) => h('option', { value: choice.const, selected: [wanted.default].flat().includes(choice.const) }, choice.title ?? choice.const)))
    return { node, read: () => (node.value && multiple ? [...node.selectedOptions].map((option) => option.value) : node.value || undefined) }
  }
  if (wanted.type === 'boolean') {
    const node = h('input', { name: attributes.name, type: 'checkbox', checked: wanted.default === true })
    return { node, read: () => node.checked }
  }
  const step = { number: 'any', integer: '1' }[wanted.type ?? '']
  const node = h('input', { ...attributes, type: step && 'number', step, min: wanted.minimum, max: wanted.maximum, value: wanted.default })
  return { node, read: () => (node.value && step ? Number(node.value) : node.value || undefined) }
}
