// The key is the half of a sign-in that, unlike the cookie, no other port of this host can get.

const name = `key ${location.pathname}`

export const storedKey = () => localStorage.getItem(name)

/** Moves the key that this page was opened with from its address into storage. */
export function keepKey() {
  const key = new URLSearchParams(location.search).get('key')
  if (!key) return
  localStorage.setItem(name, key)
  history.replaceState(null, '', location.pathname + location.hash)
}

/** Adds the key to an address of the agent's. @param {string} address */
export function keyed(address) {
  const key = storedKey()
  return key ? `${address}${address.includes('?') ? '&' : '?'}key=${key}` : address
}
