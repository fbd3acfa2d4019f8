// Adds up each file of orders that lands in inbox/. What it cannot be sure of fails the event, and you hear why.
import Papa from 'papaparse'

watch('inbox/*.{csv,CSV}', async ({ data: { path } }) => {
  const text = String(await tools.filesystem.read_file({ path })).replace(/\r\n?/g, '\n')
  /** @type {Papa.ParseResult<Record<string, string>>} */
  const { data: orders, errors, meta } = Papa.parse(text, { header: true, skipEmptyLines: 'greedy', transformHeader: (name) => name.trim().toLowerCase() })
  if (!meta.fields?.includes('order') || !meta.fields.includes('amount')) throw new Error(`${path}: its first line must name the columns order and amount`)
  if (errors[0]) throw new Error(`${path}, row ${(errors[0].row ?? 0) + 1}: ${errors[0].message}`)
  let cents = 0
  for (const [row, { order, amount }] of orders.entries()) {
    if (!/\d/.test(order)) throw new Error(`${path}, row ${row + 1}: "${order}" is no order number; remove totals and notes`)
    if (!/^-?\d+(\.\d\d?)?$/.test(amount.trim())) throw new Error(`${path}, row ${row + 1}: write the amount "${amount}" like 1234.50`)
    cents += Math.round(Number(amount) * 100)
  }
  const summary = `${path}: ${orders.length} orders, ${(cents / 100).toFixed(2)} in all.`
  send(summary)
  return summary
})
