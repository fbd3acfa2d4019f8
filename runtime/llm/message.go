// Package llm asks chat models. It hides how providers differ, so that its callers see well-formed replies and can
// never build a request that is refused for its shape.
//
// Repairs of the history, retries, fallback, prices and explanations are here. The packages chat, responses and
// anthropic each translate one API, behind the interface of package provider.
package llm

import "mcp-agent/runtime/llm/provider"

// The neutral types, which every API translates to and from.
type (
	Message  = provider.Message
	Image    = provider.Image
	ToolCall = provider.ToolCall
	ToolSpec = provider.ToolSpec
	Usage    = provider.Usage
)

// The roles of a Message.
const (
	RoleSystem    = provider.RoleSystem
	RoleUser      = provider.RoleUser
	RoleAssistant = provider.RoleAssistant
	RoleTool      = provider.RoleTool
)
