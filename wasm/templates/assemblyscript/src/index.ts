// A plugin for mcp-agent. Build it with `npm run build`, and copy PLUGIN_NAME.wasm to the agent's plugins folder.

import { JSON } from 'json-as'
import { Event, getState, on, setState, tool } from './agent'

export { list_tools, on_event, run_tool, subscriptions } from './agent'

tool('greet', 'Greets someone, and says how often they have visited.', greet).param('name', 'string', 'Who it is').readOnly()
on('webhook.PLUGIN_NAME', visit).key('data.name')

@json
class Person {
  name: string = ''
}

@json
class Greeting {
  text: string = ''
  visits: i32 = 0
}

function greet(who: Person): Greeting {
  if (who.name == '') throw new Error('the name is empty')
  return { text: `Hello, ${who.name}!`, visits: getState<i32>(who.name, 0) }
}

/** Counts a person's visits. What it returns is the event's result. */
function visit(event: Event<Person>): i32 {
  const visits = getState<i32>(event.data.name, 0) + 1
  setState(event.data.name, visits)
  return visits
}
