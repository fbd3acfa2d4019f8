// Tells you once when a price falls below a limit, and again only after it has been back above. No model is involved.
const address = 'https://shop.example/api/products/42'
const limit = 200

every('15m', async () => {
  const response = await fetch(address)
  if (!response.ok) throw new Error(`The shop answered ${response.status}`)
  const { name, price } = await response.json()
  const cheap = price < limit
  if (cheap && !state.get('cheap')) send(`${name} is down to ${price}.`)
  state.set('cheap', cheap)
})
