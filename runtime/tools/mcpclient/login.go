package mcpclient

import (
	"context"
	"fmt"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/tools/mcpclient/oauth"
)

// Login has the user authorize a remote server, and stores the tokens. A running agent picks them up by itself.
func Login(ctx context.Context, settings config.Server, options Options, user oauth.User) error {
	s := newServer(ctx, nil, settings, options)
	defer s.stop()
	// A refused connection leaves the account with the server's challenge, which says where and for what to log in.
	conn, err := s.connect(ctx)
	if err == nil {
		conn.close()
	} else if !needsLogin(err) {
		return s.describe("could not be reached", err)
	}
	if err := s.account.Login(ctx, user); err != nil {
		return &failure{config.Redact(fmt.Sprintf("the login to %s failed: %s", s.Name, printable(err.Error())), s.secrets), err}
	}
	return nil
}
