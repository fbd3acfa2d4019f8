package main

import "mcp-agent/runtime/tools"

func (a *app) newPolicyServer([]string) (tools.Server, error) { return tools.Server{}, nil }
