// The real policy's stock handler as a Restate object, and a workflow. It runs in a folder that holds that policy, for its schema and zod.
import { createServer } from 'node:http2'
import * as restate from '@restatedev/restate-sdk'
import { StockMove } from './src/schemas.ts'

const stock = restate.object({
  name: 'stock',
  handlers: {
    async move(context: restate.ObjectContext, data: unknown) {
      const { change } = StockMove.parse(data)
      context.set('units', ((await context.get<number>('units')) ?? 0) + change)
    },
    // It is exclusive too, so it answers only after the moves that were accepted before it.
    async units(context: restate.ObjectContext) {
      return (await context.get<number>('units')) ?? 0
    },
  },
})

const waiting = new Set<string>()
const finished = new Set<string>()

// The same steps as the policy in workflow_test.go.
const order = restate.workflow({
  name: 'order',
  handlers: {
    async run(context: restate.WorkflowContext) {
      await context.run('first', () => new Date().toISOString())
      await context.run('second', () => new Date().toISOString())
      waiting.add(context.key)
      await context.promise('paid').get().orTimeout({ hours: 1 })
      await context.run('third', () => new Date().toISOString())
      finished.add(context.key)
    },
    paid: (context: restate.WorkflowSharedContext, payment: unknown) => context.promise('paid').resolve(payment),
  },
})

const progress = restate.service({ name: 'progress', handlers: { waiting: async () => waiting.size, finished: async () => finished.size } })

// restate.serve would listen on every interface.
createServer(restate.createEndpointHandler({ services: [stock, order, progress] })).listen(Number(process.argv[2]), '127.0.0.1', () => console.log('listening'))
