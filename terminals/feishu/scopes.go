package feishu

import (
	"context"
	"slices"
	"strings"

	"mcp-agent/terminals/channel"
)

// checkScopes names the scopes that chat needs and the app lacks.
func (a *App) checkScopes(ctx context.Context) error {
	var answer struct {
		Scopes []struct {
			Name   string `json:"scope_name"`
			Type   string `json:"scope_type"`
			Status int    `json:"grant_status"`
		}
	}
	if err := a.call(ctx, channel.Get("/application/v6/scopes"), &answer); err != nil {
		return err
	}
	const isGranted = 1
	granted := map[string]bool{}
	for _, scope := range answer.Scopes {
		granted[scope.Name] = granted[scope.Name] || scope.Status == isGranted && scope.Type != "user"
	}
	var missing []string
	// A need is met by its first scope, or by a wider or older one.
	need := func(purpose string, scopes ...string) {
		if !slices.ContainsFunc(scopes, func(scope string) bool { return granted[scope] }) {
			missing = append(missing, scopes[0]+" (to "+purpose+")")
		}
	}
	need("send", "im:message:send_as_bot", "im:message", "im:message:send")
	if a.channel.Receives {
		need("hear you", "im:message.p2p_msg:readonly", "im:message.p2p_msg")
		need("fetch files and forwarded messages", "im:message:readonly", "im:message")
	}
	if missing == nil {
		return nil
	}
	return channel.Failf(channel.Temporary, "the app lacks %s; add that in the developer console and publish a new version", strings.Join(missing, " and "))
}
