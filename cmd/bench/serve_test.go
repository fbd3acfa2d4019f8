package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// A request to `serve` beside the same to a bare mcp-go server. Our call goes on through the gate to a persistent
// plugin, and the floor's returns at once. The client only moves bytes.
func BenchmarkServe(b *testing.B) {
	floor, module := harness.Program(b, "cmd/bench/floor/echo"), string(guests.Library(b, "testdata/library"))
	for _, transport := range []string{"stdio", "http"} {
		connect := map[string]func(*testing.B, *exec.Cmd) exchange{"stdio": overStdio, "http": overHTTP}[transport]
		for _, tools := range []int{50, 500} {
			b.Run(fmt.Sprintf("%s/%dtools", transport, tools), func(b *testing.B) {
				copies := fmt.Sprint("-copies=", tools)
				f := harness.NewFolder(b, harness.Files{config.FileName: fmt.Sprintf("[[mcp.servers]]\nendpoint = %q\nargs = [%q]", new(config.Config).QuoteProgram(floor), copies)})
				list := func(send exchange) func() time.Duration {
					return requests(b, send, 10, 1, `"tools/list"`, fmt.Sprintf(`echo%d"`, tools-1))
				}
				compare(b, list(connect(b, f.Command("serve"))), contender{"mcp-go", list(connect(b, inFolder(f, floor, copies)))})
			})
		}
		b.Run(transport, func(b *testing.B) {
			f := harness.NewFolder(b, harness.Files{config.FileName: "plugins.p.persistent = true", "plugins/p.wasm": module})
			f.Output("check")
			ours, bare := connect(b, f.Command("serve")), connect(b, inFolder(f, floor))
			for _, row := range []struct{ bytes, rounds, atOnce int }{{100, 100, 1}, {100, 30, 4}, {100, 3, 40}, {100 << 10, 3, 1}, {1 << 20, 1, 1}} {
				b.Run(fmt.Sprintf("%dBx%d", row.bytes, row.atOnce), func(b *testing.B) {
					text := strings.Repeat("x", row.bytes)
					call := func(send exchange, tool string) func() time.Duration {
						return requests(b, send, row.rounds, row.atOnce, fmt.Sprintf(`"tools/call","params":{"name":%q,"arguments":{"text":%q}}`, tool, text), text)
					}
					compare(b, call(ours, "p__echo"), contender{"mcp-go", call(bare, "echo")})
				})
			}
		})
	}
}

// An exchange sends a request, given from its method on, and returns an answer. Of several at once, it may be another's.
type exchange func(request string) ([]byte, error)

// requests gives the mean time that a request takes of the server.
func requests(b *testing.B, send exchange, rounds, atOnce int, request, want string) func() time.Duration {
	wanted := []byte(want)
	return func() time.Duration {
		start := time.Now()
		var clients sync.WaitGroup
		for range atOnce {
			clients.Go(func() {
				for range rounds {
					if answer, err := send(request); err != nil || !bytes.Contains(answer, wanted) {
						b.Errorf("got %.300s, %v", answer, err)
					}
				}
			})
		}
		clients.Wait()
		return time.Since(start) / time.Duration(rounds*atOnce)
	}
}

const initialize = `"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`

var lastRequestID atomic.Int64

func rpcLine(request string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%s}`+"\n", lastRequestID.Add(1), request)
}

func overStdio(b *testing.B, server *exec.Cmd) exchange {
	in, err := server.StdinPipe()
	harness.Check(b, err)
	out, err := server.StdoutPipe()
	harness.Check(b, err)
	harness.Check(b, server.Start())
	b.Cleanup(func() {
		_ = in.Close()
		harness.Check(b, server.Wait())
	})
	var reading sync.Mutex
	lines := bufio.NewReaderSize(out, 64<<10)
	send := func(request string) (line []byte, err error) {
		_, err = io.WriteString(in, rpcLine(request))
		reading.Lock()
		defer reading.Unlock()
		for err == nil && !bytes.Contains(line, []byte(`"id":`)) {
			line, err = lines.ReadBytes('\n')
		}
		return line, err
	}
	_, err = send(initialize)
	harness.Check(b, err)
	return send
}

func overHTTP(b *testing.B, server *exec.Cmd) exchange {
	address := fmt.Sprint("127.0.0.1:", harness.FreePort(b))
	server.Args, server.Env = append(server.Args, "--http", address), append(server.Environ(), "MCP_AGENT_SERVE_TOKEN=bench")
	process := harness.Start(b, server)
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	var session string
	send := func(request string) ([]byte, error) {
		post, _ := http.NewRequest(http.MethodPost, "http://"+address+"/mcp?token=bench", strings.NewReader(rpcLine(request)))
		post.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Session-Id": {session}}
		response, err := client.Do(post)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if request == initialize {
			session = response.Header.Get("Mcp-Session-Id")
		}
		return io.ReadAll(response.Body)
	}
	process.Until("its port", func() bool {
		_, err := send(initialize)
		return err == nil
	})
	return send
}
