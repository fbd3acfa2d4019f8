package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/longjson"
)

// heavy is the size from which a message is worth lightening.
const heavy = 8 << 10

type argumentsKey struct{}

// lighten takes the long strings out of a call's arguments, and puts the whole arguments in the context. The library
// would read them a dozen times, at 3 ms a megabyte. Any other message is left as it is.
func lighten(ctx context.Context, message []byte) (context.Context, []byte) {
	if len(message) < heavy {
		return ctx, message
	}
	standIn := `"` + rand.Text() + `"`
	var literals [][]byte
	light := longjson.Replace(message, func(literal []byte) string {
		literals = append(literals, literal)
		return standIn
	})
	var request struct {
		Method mcp.MCPMethod
		Params struct{ Arguments json.RawMessage }
	}
	if literals == nil || json.Unmarshal(light, &request) != nil || request.Method != mcp.MethodToolsCall {
		return ctx, message
	}
	between := bytes.Split(request.Params.Arguments, []byte(standIn))
	if len(between) != len(literals)+1 { // one of them is elsewhere
		return ctx, message
	}
	arguments := make(json.RawMessage, 0, len(message))
	for i, literal := range literals {
		arguments = append(append(arguments, between[i]...), literal...)
	}
	return context.WithValue(ctx, argumentsKey{}, append(arguments, between[len(literals)]...)), light
}

func argumentsOf(ctx context.Context, request mcp.CallToolRequest) json.RawMessage {
	if whole, lightened := ctx.Value(argumentsKey{}).(json.RawMessage); lightened {
		return whole
	}
	return request.Params.RawArguments
}
