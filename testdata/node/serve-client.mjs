// Uses `mcp-agent serve` through the official client, and prints one JSON line for each thing that it sees.
// Arguments: a URL and a token, or the command that serves on stdio.
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js'
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js'

const [target, ...rest] = process.argv.slice(2)
const transport = target.startsWith('http://')
  ? new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers: { Authorization: `Bearer ${rest[0]}` } } })
  : new StdioClientTransport({ command: target, args: rest, env: process.env })
const client = new Client({ name: 'test', version: '1.0.0' })
const show = (value) => console.log(JSON.stringify(value))
const listNames = async () => (await client.listTools()).tools.map((tool) => tool.name)

const added = new Promise((resolve) => {
  client.setNotificationHandler(ToolListChangedNotificationSchema, async () => {
    if ((await listNames()).includes('late__run')) resolve()
  })
})
await client.connect(transport)
show(await listNames())
show(await client.callTool({ name: 'wordcount__run', arguments: { text: 'one two 三' } }))
show(await client.callTool({ name: 'filesystem__write_file', arguments: { path: 'x', content: 'x' } }))
console.error('waiting for a new plugin')
await added
show(await client.callTool({ name: 'late__run' }))
await client.close()
