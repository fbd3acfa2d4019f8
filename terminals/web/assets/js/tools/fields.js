import { field } from '../parts/dialog.js'
import { fold, h } from '../parts/dom.js'
import { icon } from '../parts/icons.js'

export const literal = { spellcheck: 'false', autocapitalize: 'off' }

/** What a password manager should neither fill in nor show. */
export const secret = { type: 'password', autocomplete: 'new-password' }

/** Makes the fields of a form that begins with these values. @param {Record<string, string>} [values] */
export const fieldsOf = (values = {}) => ({
  /** @param {string} name @param {string} label @param {Record<string, any>} [attributes] @param {string} [hint] */
  line: (name, label, attributes, hint) => field(label, h('input.mono', { name, value: values[name], ...literal, ...attributes }), hint),
  /** @param {string} name @param {string} label @param {string} placeholder @param {string} [hint] */
  lines: (name, label, placeholder, hint) =>
    field(label, h('textarea.mono', { name, rows: Math.min((values[name] ?? '').trim().split('\n').length + 1, 8), placeholder, ...literal }, values[name]), hint),
  /** The hidden input makes an unticked box count as emptied. @param {string} name @param {string} label */
  box: (name, label) => h('label.tick', {}, h('input', { type: 'hidden', name }), h('input', { type: 'checkbox', name, checked: Boolean(values[name]) }), label),
})

/** Fields that few need. Until it is opened they are not in the form, and keep their values. @param {string} title @param {boolean} open @param {() => Child} content */
export const moreFields = (title, open, content) => fold(title, { class: 'minor', open }, [icon('chevron'), title], content)

/** @param {string} text */
export const working = (text) => h('p.working', { role: 'status' }, h('span.spinner'), text)
