//go:build wasip1

// This is a plugin for mcp-agent. Build it, and copy the result to the agent's plugins folder:
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o PLUGIN_NAME.wasm .
package main

import (
	"errors"

	"mcp-agent/wasm/templates/go/agent"
)

func init() { //nolint:gochecknoinits // a plugin is a library, whose main never runs
	agent.Tool("greet", "Greets someone, and says how often they have visited.", greet).ReadOnly()
	agent.On("webhook.PLUGIN_NAME", visit).Key("data.name")
}

// person is the tool's input, from which its schema is made. Fields are required unless they are omitempty.
type person struct {
	Name string `json:"name" description:"Who it is"`
}

type greeting struct {
	Text   string `json:"text"`
	Visits int    `json:"visits"`
}

func greet(who person) (greeting, error) {
	if who.Name == "" {
		return greeting{}, errors.New("the name is empty")
	}
	visits, err := agent.GetState[int](who.Name)
	return greeting{Text: "Hello, " + who.Name + "!", Visits: visits}, err
}

// visit counts a person's visits. What it returns is the event's result.
func visit(event agent.Event[person]) (int, error) {
	visits, err := agent.GetState[int](event.Data.Name)
	if err != nil {
		return 0, err
	}
	return visits + 1, agent.SetState(event.Data.Name, visits+1)
}

func main() {}
