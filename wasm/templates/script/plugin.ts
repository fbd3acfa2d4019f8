// A plugin with one tool and one handler. A saved edit is live within two seconds.
// It can import packages from node_modules, and files from the folder PLUGIN_NAME beside it.

interface Person {
  name: string
}

// The model sees this as PLUGIN_NAME.greet. With zod installed, input can be z.object({ name: z.string() }).
tool(
  'greet',
  {
    description: 'Greets someone, and says how often they have visited.',
    input: { type: 'object', properties: { name: { type: 'string', description: 'Who it is' } }, required: ['name'] },
    readOnly: true,
  },
  ({ name }: Person) => ({ text: `Hello, ${name}!`, visits: state.get(name) ?? 0 }),
)

// Try it with: mcp-agent emit PLUGIN_NAME '{"name": "Ada"}'
on('webhook.PLUGIN_NAME', { key: 'data.name' }, ({ data }: AgentEvent<Person>) => {
  const visits = (state.get(data.name) ?? 0) + 1
  state.set(data.name, visits)
  return visits
})
