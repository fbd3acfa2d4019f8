// A tab keeps its filters in the address, as in #/monitor/events/12?filter=failed, so that they outlast a reload and fit in a link.

/** The part of the address from its question mark on, or ''. */
export const query = () => location.hash.match(/\?.*/)?.[0] ?? ''

/** The tab and what follows it. */
export const tabPath = () => location.hash.split('?')[0].split('/').slice(2)

/** @param {string} name */
export const recall = (name) => new URLSearchParams(query()).get(name) ?? ''

/** @param {Record<string, string | number>} values those that are '' or 0 are left out */
export function remember(values) {
  const text = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value).map(([name, value]) => [name, String(value)])))
  history.replaceState(null, '', `#/monitor/${tabPath().join('/')}${text && `?${text}`}`)
}

/** Where an event's trace is, or with no id the list. It keeps the list's filters. @param {number} [id] */
export const eventAddress = (id) => `#/monitor/events${id ? `/${id}` : ''}${['events', '', undefined].includes(tabPath()[0]) ? query() : ''}`
