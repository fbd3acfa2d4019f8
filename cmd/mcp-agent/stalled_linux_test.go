package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

func TestStalledBodiesWithAFalseSignatureShareABudget(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.x', () => {})`})
	agent := f.Start()
	body := `"` + strings.Repeat("x", 4<<20-2) + `"`
	host := strings.TrimPrefix(f.URL, "http://")
	for range 200 {
		conn, err := net.Dial("tcp", host)
		harness.Check(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = fmt.Fprintf(conn, "POST /event/x HTTP/1.1\r\nHost: %s\r\nX-Hub-Signature-256: sha256=00\r\nContent-Length: %d\r\n\r\n%s", host, len(body), body[1:])
		harness.Check(t, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.Pid))
	harness.Check(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var peak int
	_, err = fmt.Sscan(line, &peak)
	harness.Check(t, err)
	t.Logf("the agent took %d MiB", peak>>10)
	if peak>>10 > 600 { // the bodies are 800 MiB; there is room for the race detector
		t.Error("that is too much")
	}

	mac := hmac.New(sha256.New, []byte(harness.EventToken))
	mac.Write([]byte(body))
	response, err := f.Try(http.MethodPost, "/event/x", body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	harness.Check(t, err)
	mustEqual(t, "the status of a true sender meanwhile", response.Status, http.StatusAccepted)
}
