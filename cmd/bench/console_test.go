package bench

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"mcp-agent/testdata/harness"
)

// From a line written to a running console until the model has the whole request.
func BenchmarkWarmMessage(b *testing.B) {
	model := newReadingModel(b)
	ours := ourAgent(b, model.url)
	var rivals []contender
	if program := os.Getenv("BENCH_PICOCLAW"); program != "" {
		peer := picoclaw(b, program, model.url)
		rivals = append(rivals, contender{peer.name, model.chat(b, func() *exec.Cmd {
			cmd := peer.command()
			cmd.Args, cmd.Env = cmd.Args[:2], append(cmd.Env, "TMPDIR="+peer.folder.Home) // with no message it chats
			return cmd
		})})
	}
	compare(b, model.chat(b, func() *exec.Cmd { return ours.folder.Command("--state-dir", b.TempDir()) }), rivals...)
}

// chat returns what times one message. The agent is started anew now and then, so that its history stays that of a chat.
func (m *readingModel) chat(b *testing.B, command func() *exec.Cmd) func() time.Duration {
	const messagesInAChat, pause = 20, 10 * time.Millisecond
	var console *harness.Process
	var sent int
	send := func() time.Duration {
		m.mu.Lock()
		m.turn = turn{}
		m.mu.Unlock()
		start := time.Now()
		console.Type(question)
		sent++
		console.Until("the answer", func() bool { return strings.Count(console.Stdout.String(), finalAnswer) == sent })
		time.Sleep(pause) // for what an agent does after answering
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.first.Sub(start)
	}
	return func() time.Duration {
		if sent%messagesInAChat == 0 {
			if console != nil {
				console.Stop()
			}
			console, sent = harness.Start(b, command()), 0
			send()
		}
		return send()
	}
}
