package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// restateConfig keeps Restate on loopback, and turns off its telemetry, which includes its check for updates.
// Its log is synced by default.
const restateConfig = `
disable-telemetry = true
log-filter = "warn"
default-num-partitions = 1
listen-mode = "tcp"
bind-ip = "127.0.0.1"
advertised-host = "127.0.0.1"
bind-port = %d

[admin]
bind-port = %d
disable-web-ui = true

[ingress]
bind-port = %d
`

// A restate is a Restate server, with restate/service.mts running on Node behind it.
type restate struct {
	b       *testing.B
	address string
	posted  int
}

// startRestate returns nil unless `make bench-setup` has installed it.
func startRestate(b *testing.B) *restate {
	packages := harness.Root("cmd", "bench", "restate", "node_modules", "@restatedev")
	programs, _ := filepath.Glob(filepath.Join(packages, "restate-server-*", "bin", "restate-server"))
	if len(programs) == 0 {
		return nil
	}
	source, err := os.ReadFile(harness.Root("cmd", "bench", "restate", "service.mts"))
	harness.Check(b, err)
	servicePort, adminPort, ingressPort := harness.FreePort(b), harness.FreePort(b), harness.FreePort(b)
	f := harness.NewFolder(b, harness.Files{
		"service.mts":  string(source),
		"restate.toml": fmt.Sprintf(restateConfig, harness.FreePort(b), adminPort, ingressPort),
	})
	f.AddRealPolicy()
	harness.Check(b, os.Symlink(packages, f.Path("node_modules/@restatedev")))
	f.Env = append(f.Env, "RESTATE_LOGGING=ERROR", "NODE_ENV=production")
	harness.Start(b, inFolder(f, harness.Need(b, "node"), "service.mts", strconv.Itoa(servicePort))).Expect("listening")

	r := &restate{b: b, address: fmt.Sprint("127.0.0.1:", ingressPort)}
	server := harness.Start(b, inFolder(f, programs[0], "--no-logo", "--config-file", "restate.toml"))
	server.Until("the service's registration", func() bool {
		_, err := postJSON(fmt.Sprintf("http://127.0.0.1:%d/deployments", adminPort), fmt.Sprintf(`{"uri": "http://127.0.0.1:%d"}`, servicePort))
		return err == nil
	})
	server.Until("the first call", func() bool {
		_, err := r.units(0)
		return err == nil
	})
	return r
}

// round returns a job of eventsPerRound stock moves, which ends when all are applied. With the suffix "/send" Restate
// answers once it has stored a move, as we do. With "" it answers once the handler has run.
func (r *restate) round(suffix string) func() time.Duration {
	return timed(func() {
		lane := inTurn(laneCount)
		postAll(r.b, r.address, "", eventsPerRound, func(body []byte) (string, []byte) {
			key := lane()
			return fmt.Sprintf("/stock/TEA-%d/move%s", key, suffix), appendStockMove(body, key)
		})
		r.posted += eventsPerRound
		counted := 0
		for key := range laneCount {
			units, err := r.units(key)
			harness.Check(r.b, err)
			counted += units
		}
		if counted != r.posted {
			r.b.Fatalf("Restate counted %d of %d moves", counted, r.posted)
		}
	})
}

func (r *restate) units(key int) (int, error) {
	answer, err := postJSON(fmt.Sprintf("http://%s/stock/TEA-%d/units", r.address, key), "null")
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(answer)
}

func postJSON(url, body string) (string, error) {
	response, err := (&http.Client{Timeout: harness.Patience}).Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}
