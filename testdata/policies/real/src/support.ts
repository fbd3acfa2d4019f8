import { truncate } from 'lodash-es'
import { z } from 'zod'
import { Ticket, Triage } from './schemas'

const triageSchema = z.toJSONSchema(Triage)

// Anyone can write a ticket, so the model gets no tools.
on('webhook.ticket', { key: 'data.from' }, async ({ data }) => {
  const ticket = Ticket.parse(data)
  const triage = Triage.parse(await agent.run('Classify this support ticket.', { data: ticket, schema: triageSchema }))
  if (triage.urgent) send(`Urgent (${triage.topic}) from ${ticket.from}: ${truncate(ticket.subject, { length: 60 })}`)
  return triage
})
