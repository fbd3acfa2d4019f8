package channel

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestClientSpeaksHTTP2(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	client := NewClient("")
	client.Transport.(*http.Transport).TLSClientConfig.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	response, err := client.Get(server.URL)
	harness.Check(t, err)
	defer response.Body.Close()
	if response.ProtoMajor != 2 {
		t.Errorf("it spoke %s", response.Proto)
	}
}
