package mcpclient

import (
	"fmt"
	"net/http/httptest"
	"testing"
)

func TestOnlyACallThatTheServerNeverGotIsNotSent(t *testing.T) {
	for _, stateful := range []bool{true, false} {
		server := httptest.NewUnstartedServer(&sessionServer{})
		server.Config.SetKeepAlivesEnabled(false) // a call on a kept connection that dies may have been read
		server.Start()
		a := start(t, fmt.Sprintf("endpoint = '%s/mcp'\nstateful = %t", server.URL, stateful))
		for _, tool := range []string{"cut", "gateway"} {
			if result := a.try(t.Context(), tool, "{}"); !result.IsError || result.NotSent {
				t.Errorf("stateful %t, %s: %+v", stateful, tool, result)
			}
		}
		server.Close()
		if result := a.try(t.Context(), "which", "{}"); !result.IsError || !result.NotSent {
			t.Errorf("stateful %t, at a closed port: %+v", stateful, result)
		}
	}
}
