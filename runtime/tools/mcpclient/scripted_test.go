package mcpclient

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"mcp-agent/testdata/harness"
)

// scripted is a stdio server of an older revision, with the bad habits that its flags give it.
type scripted struct {
	revision, onProbe, journal, needs, waitsFor string
	stubborn, endless, grown                    bool
}

type rpcMessage struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name, Cursor string
		Arguments    json.RawMessage
	}
}

func runScripted(args []string) {
	var s scripted
	flags := flag.NewFlagSet("scripted", flag.ExitOnError)
	flags.StringVar(&s.revision, "revision", "2025-06-18", "")
	flags.StringVar(&s.onProbe, "on-probe", "refuse", "refuse, exit or ignore")
	flags.StringVar(&s.journal, "journal", "", "a file that gets each message")
	flags.StringVar(&s.needs, "needs", "", "a file without which it exits")
	flags.StringVar(&s.waitsFor, "waits-for", "", "a file without which it hangs")
	flags.BoolVar(&s.stubborn, "stubborn", false, "outlive stdin and SIGTERM")
	flags.BoolVar(&s.endless, "endless", false, "list large pages for ever")
	create := flags.String("create", "", "only make this file")
	_ = flags.Parse(args)
	if *create != "" {
		_ = os.WriteFile(*create, nil, 0o600)
		return
	}
	if s.stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		defer time.Sleep(2 * harness.Patience)
	}
	s.start()
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		s.note(lines.Text())
		var message rpcMessage
		if json.Unmarshal(lines.Bytes(), &message) == nil && message.ID != nil {
			s.handle(message)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (s *scripted) start() {
	s.note("started")
	if s.needs != "" && !exists(s.needs) {
		fmt.Fprintln(os.Stderr, "\x1b[31mcannot find module 'left-pad' with key", os.Getenv("API_KEY"))
		os.Exit(3)
	}
	for s.waitsFor != "" && !exists(s.waitsFor) {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("Listening on stdio…\n" + `{"level":"info","id":1,"msg":"a log line in JSON"}`)
}

func (s *scripted) note(line string) {
	if file, err := os.OpenFile(s.journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintf(file, "%.300s\n", line)
		_ = file.Close()
	}
}

func (s *scripted) handle(m rpcMessage) {
	result := ""
	switch {
	case m.Method == "server/discover" && s.onProbe == "exit":
		os.Exit(1)
	case m.Method == "server/discover" && s.onProbe == "ignore":
	case m.Method == "initialize":
		result = fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"},"instructions":"Echo first."}`, s.revision)
	case m.Method == "tools/list":
		result = s.page(m.Params.Cursor)
	case m.Method == "tools/call":
		result = s.call(m.Params.Name, m.Params.Arguments)
	default:
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`+"\n", m.ID)
	}
	if result != "" {
		fmt.Printf("\uFEFF"+`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\r\n", m.ID, result)
	}
}

func (s *scripted) page(cursor string) string {
	if s.endless {
		return fmt.Sprintf(`{"nextCursor":"%s+","tools":[]%s}`, cursor, strings.Repeat(" ", 4<<20))
	}
	if cursor == "" {
		return `{"nextCursor":"2","tools":[` +
			`{"name":"echo","description":"Echoes.","inputSchema":{"type": "object"},"annotations":{"readOnlyHint":true}},` +
			`{"name":"odd","description":7,"inputSchema":{"type":"object","required":true}}]}`
	}
	names := strings.Fields("pid env refuse crash ignore freeze grow spawn flood pester blab")
	if s.grown {
		names = append(names, "grown")
	}
	return `{"tools":[{"name":"` + strings.Join(names, `"},{"name":"`) + `"}]}`
}

// call returns "" to leave the call unanswered.
func (s *scripted) call(tool string, args json.RawMessage) string {
	text := string(args)
	switch tool {
	case "pid":
		text = fmt.Sprint(os.Getpid())
	case "env":
		text = strings.Join(os.Environ(), "\n")
	case "crash":
		fmt.Fprintln(os.Stderr, "panic: out of cheese")
		os.Exit(2)
	case "refuse":
		return `{"isError":true,"content":[{"type":"text","text":"bad key ` + os.Getenv("API_KEY") + `"}]}`
	case "ignore":
		return ""
	case "freeze":
		time.Sleep(2 * harness.Patience)
	case "grow":
		s.grown = true
		fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	case "spawn":
		grandchild := exec.Command(os.Args[0], "scripted", "-stubborn")
		grandchild.Stdout = os.Stdout
		_ = grandchild.Start()
		text = fmt.Sprint(grandchild.Process.Pid)
	case "pester":
		for id := 0; ; id++ {
			if _, err := fmt.Printf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id); err != nil {
				return ""
			}
		}
	case "blab":
		fmt.Printf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"data":[{"said":%q}]}}`+"\n", "key "+os.Getenv("API_KEY"))
	case "flood":
		text = strings.Repeat("x", maxMessage)
	}
	return `{"content":[{"type":"text","text":` + harness.JSON(text) + `}]}`
}
