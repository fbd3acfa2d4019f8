import { chinese } from './zh.js'

export const language = localStorage.getItem('language') ?? (navigator.language.startsWith('zh') ? 'zh' : 'en')
export const locale = language === 'zh' ? 'zh-CN' : navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? 'en'
document.documentElement.lang = locale

/**
 * Translates an English text, and puts the values in place of {0}, {1} and so on.
 * @param {string} text
 * @param {...(string | number)} values
 */
export function t(text, ...values) {
  const pattern = (language === 'zh' && chinese[text]) || text
  return pattern.replace(/\{(\d)\}/g, (_, index) => String(values[index]))
}

export function switchLanguage() {
  localStorage.setItem('language', language === 'zh' ? 'en' : 'zh')
  location.reload()
}
