package main

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"debug/buildinfo"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"mcp-agent/testdata/harness"
)

// capped gives a command 1 GiB of data and ten seconds of processor time, which a loaded machine does not shorten.
// The inputs below are endless or of many gigabytes, so a refusal that came after reading them would never come.
func capped(f *harness.Folder, args ...string) *exec.Cmd {
	cmd := f.Command(args...)
	factor := 1
	if build, err := buildinfo.ReadFile(cmd.Path); err == nil && strings.Contains(build.String(), "-race=true") {
		factor = 10 // what the race detector costs
	}
	caps := fmt.Sprintf(`ulimit -d %d && ulimit -t %d && exec "$@"`, factor<<20, factor*10)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", caps, "sh"}, cmd.Args...)
	return cmd
}

// endless reads as one letter, for ever.
type endless struct{}

func (endless) Read(buffer []byte) (int, error) {
	return copy(buffer, bytes.Repeat([]byte("x"), len(buffer))), nil
}

func startFlood(t *testing.T, contentType, head string) string {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(head), endless{}))
	}))
	t.Cleanup(site.Close)
	return site.URL
}

func TestCommandsNameTheLimitThatIsPassed(t *testing.T) {
	t.Parallel()
	page, fetcher := startFlood(t, "text/plain", ""), serversAt("fetch --allow-host=127.0.0.1", "nodejs")
	remote := func(contentType, head string) string {
		return fmt.Sprintf("[[mcp.servers]]\nname = 'flood'\nendpoint = %q\n", startFlood(t, contentType, head))
	}
	const program = `[[mcp.servers]]
name = 'flood'
endpoint = "sh -c 'yes | tr -d [:space:]'"`
	for name, c := range map[string]struct {
		config, hugeFile string
		args             []string
		limit            string
	}{
		"event":             {"", "", []string{"emit", "x", "-"}, "4 MiB"},
		"nesting":           {"", "", []string{"emit", "x", strings.Repeat("[", 100_000)}, "256"},
		"attachment":        {"", "huge", []string{"ask", "--no-stdin", "--attach", "huge", "Read it."}, "32 MiB"},
		"piped attachment":  {"", "", []string{"ask", "Read it."}, "32 MiB"},
		"fetched page":      {fetcher, "", []string{"call", "fetch.fetch_url", fmt.Sprintf(`{"url": %q}`, page)}, "32 MiB"},
		"script's fetch":    {fetcher, "", []string{"js", "-e", fmt.Sprintf(`await (await fetch(%q)).text()`, page)}, "32 MiB"},
		"program's message": {program, "", []string{"call", "flood.x"}, "32 MiB"},
		"message over HTTP": {remote("application/json", `{"result":"`), "", []string{"call", "flood.x"}, "32 MiB"},
		"streamed message":  {remote("text/event-stream", `data: {"result":"`), "", []string{"call", "flood.x"}, "32 MiB"},
		"message to serve":  {"", "", []string{"serve"}, "32 MiB"},
		"script":            {"", "huge.js", []string{"js", "huge.js"}, "1 MiB"},
		"piped script":      {"", "", []string{"js", "-"}, "1 MiB"},
		"printed output":    {"", "", []string{"js", "-e", `for (;;) console.log('x'.repeat(1000))`}, "8 MiB"},
		"plugin":            {"", "plugins/huge.wasm", []string{"check"}, "128 MiB"},
		"inspected plugin":  {"", "huge.wasm", []string{"plugin", "inspect", "huge.wasm"}, "128 MiB"},
		"config":            {"", "mcp-agent.toml", []string{"check"}, "4 MiB"},
		"imported servers":  {"", "", []string{"mcp", "import", "-"}, "4 MiB"},
		"policy":            {"", "autopilot.js", []string{"check"}, "4 MiB"},
		"policy's import":   {"", "library.js", []string{"check"}, "4 MiB"},
		"skill":             {"", "skills/huge/SKILL.md", []string{"check"}, "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": c.config, "autopilot.js": "import './library.js'", "library.js": ""})
			if c.hugeFile != "" {
				f.Write(c.hugeFile, "")
				harness.Check(t, os.Truncate(f.Path(c.hugeFile), 8<<30)) // sparse
			}
			process := harness.Start(t, capped(f, c.args...))
			go io.Copy(process.Stdin, endless{}) //nolint:errcheck // it ends when the command does
			result := process.Wait()
			if refused := result.Code > 0 || strings.Contains(result.Stderr, "is left out"); !refused || !strings.Contains(result.Stdout+result.Stderr, c.limit) {
				t.Errorf("want a refusal that names %s, got exit %d: %.1000s", c.limit, result.Code, result.Stderr)
			}
		})
	}
}

func TestARunningAgentRefusesAndLivesOn(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.keep', ({ data }) => {
		try { state.set('value', 'x'.repeat(data - 2)) } catch (error) { return error.message }
		return 'kept'
	})`})
	agent := harness.Start(t, capped(f))
	agent.Until("/healthz", f.Healthy)

	var bomb bytes.Buffer
	zipper := gzip.NewWriter(&bomb)
	_, _ = zipper.Write(make([]byte, 16<<20))
	harness.Check(t, zipper.Close())
	for _, c := range []struct {
		path, token, encoding string
		body                  io.Reader
		status                int
		limit                 string
	}{
		{"/event/x", harness.EventToken, "", endless{}, 413, "4 MiB"},
		{"/event/x", harness.EventToken, "gzip", bytes.NewReader(bytes.Repeat(bomb.Bytes(), 200)), 413, "4 MiB"},
		{"/event/x", harness.EventToken, "", strings.NewReader(strings.Repeat(`{"a":[`, 500_000)), 400, "256"},
		{"/api/files?name=a.txt", harness.Token, "", endless{}, 413, "32 MiB"},
		{"/api/plugins?name=a.wasm", harness.Token, "", endless{}, 400, "128 MiB"},
	} {
		request, err := http.NewRequest(http.MethodPost, f.URL+c.path, c.body)
		harness.Check(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + c.token}, "Content-Encoding": {c.encoding}}
		response, err := http.DefaultClient.Do(request)
		harness.Check(t, err)
		answer, _ := io.ReadAll(response.Body) // the agent hangs up on the rest of the request
		response.Body.Close()
		mustEqual(t, "the status of "+c.path, response.StatusCode, c.status)
		mustHold(t, string(answer), c.limit)
	}
	mustHold(t, string(f.WaitEvent(f.Post("keep", fmt.Sprint(1<<20+1)), "done").Result), "limit of 1 MiB")
	mustHold(t, string(f.WaitEvent(f.Post("keep", fmt.Sprint(1<<20)), "done").Result), "kept")
}

func TestAFullInboxRefusesTheNextEvent(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{"autopilot.js": `on('webhook.hold', () => emit('later', {}, { delay: '1d' }))
		on('webhook.x', { batch: '1d' }, () => {})`})
	agent := f.Start()
	f.WaitEvent(f.Post("hold", "{}"), "done")
	agent.Stop()
	// Posting them would take minutes. Only the queue of delayed events and the newest event are filled in.
	db, err := sql.Open("sqlite", f.Path(".mcp-agent/agent.db"))
	harness.Check(t, err)
	_, err = db.Exec(`WITH RECURSIVE ids(id) AS (SELECT 3 UNION ALL SELECT id + 1 FROM ids WHERE id < 1000000)
		INSERT INTO unrouted SELECT id, (SELECT due FROM unrouted WHERE event = 2) FROM ids;
		CREATE TEMP TABLE copy AS SELECT * FROM events WHERE id = 2; UPDATE copy SET id = 1000000; INSERT INTO events SELECT * FROM copy`)
	harness.Check(t, err)
	harness.Check(t, db.Close())

	harness.Start(t, capped(f)).Until("/healthz", f.Healthy)
	f.Post("x", `"the millionth"`)
	response, err := f.TryPost("x", "{}")
	harness.Check(t, err)
	mustHold(t, fmt.Sprint(response), "429", "Retry-After", "1,000,000")
	mustFail(t, harness.Start(t, capped(f, "emit", "x")).Wait(), 1, "1,000,000")
}

func TestAScriptGetsALongResultWhole(t *testing.T) {
	t.Parallel()
	f := harness.NewFolder(t, harness.Files{"mcp-agent.toml": serversAt("nodejs") + "[[mcp.servers]]\nname = 'other'\nendpoint = 'nodejs'\n"})
	const script = `console.log((await tools.other.run({ code: "'x'.repeat(4_000_000)" })).trim().length)`
	mustEqual(t, "its length", harness.Start(t, capped(f, "js", "-e", script)).Wait().Stdout, "4000000\n")
}
