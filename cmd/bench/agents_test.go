package bench

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"mcp-agent/testdata/harness"
)

const question = "Read the notes."

// An agent is a program that answers one question, and may read the small files in its folder.
type agent struct {
	name     string
	readTool string
	folder   *harness.Folder
	// command returns a new process, with a conversation of its own.
	command func() *exec.Cmd
}

// inFolder returns a command that runs another program as the folder runs mcp-agent.
func inFolder(f *harness.Folder, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = f.Dir, f.Env
	return cmd
}

// installed returns a new copy of a program. How a file came into the page cache changes its start by a tenth.
func installed(b *testing.B, program string) string {
	data, err := os.ReadFile(program)
	harness.Check(b, err)
	path := filepath.Join(b.TempDir(), filepath.Base(program))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o700) // or its writing would go on during the rounds
	harness.Check(b, err)
	_, err = file.Write(data)
	harness.Check(b, errors.Join(err, file.Close()))
	return path
}

// ourAgent has the default servers. Like the others, it neither pauses nor compacts a long turn.
func ourAgent(b *testing.B, modelURL string) agent {
	f := harness.NewFolder(b, smallFiles())
	f.Write("mcp-agent.toml", "[llm]\nmax_iterations = 100000\nauto_compact_threshold = 100000000\n")
	f.Env = append(f.Env, "MCP_AGENT_BASE_URL="+modelURL)
	program := installed(b, harness.Binary(b))
	return agent{"mcp-agent", "filesystem__read_file", f, func() *exec.Cmd { return inFolder(f, program, "ask", question) }}
}

func floorAgent(b *testing.B, modelURL string) agent {
	f, program := harness.NewFolder(b, smallFiles()), installed(b, harness.Program(b, "cmd/bench/floor/ask"))
	return agent{"floor", "read_file", f, func() *exec.Cmd { return inFolder(f, program, modelURL, question) }}
}

// peerAgents returns the other agents whose binaries the environment names.
func peerAgents(b *testing.B, modelURL string) []agent {
	var peers []agent
	if program := os.Getenv("BENCH_PICOCLAW"); program != "" {
		peers = append(peers, picoclaw(b, installed(b, program), modelURL))
	}
	if program := os.Getenv("BENCH_MCPHOST"); program != "" {
		peers = append(peers, mcphost(b, installed(b, program), modelURL))
	}
	return peers
}

func picoclaw(b *testing.B, program, modelURL string) agent {
	f := harness.NewFolder(b, smallFiles())
	f.Write("config.json", fmt.Sprintf(`{
		"version": 3,
		"agents": {"defaults": {"workspace": %q, "model_name": "bench", "max_tool_iterations": 100000,
			"context_window": 100000000, "summarize_message_threshold": 1000000}},
		"model_list": [{"model_name": "bench", "model": "openai/bench", "api_keys": ["none"], "api_base": %q}]
	}`, f.Dir, modelURL))
	f.Env = append(f.Env, "PICOCLAW_CONFIG="+f.Path("config.json"))
	return agent{"picoclaw", "read_file", f, func() *exec.Cmd {
		harness.Check(b, os.RemoveAll(f.Path("sessions")))
		return inFolder(f, program, "agent", "-m", question)
	}}
}

func mcphost(b *testing.B, program, modelURL string) agent {
	f := harness.NewFolder(b, smallFiles())
	f.Write("config.json", `{"mcpServers": {"filesystem": {"type": "builtin", "name": "fs"}}}`)
	return agent{"mcphost", "filesystem__read_file", f, func() *exec.Cmd {
		return inFolder(f, program, "--config", f.Path("config.json"), "--model", "openai/bench", "--provider-url", modelURL,
			"--provider-api-key", "none", "--stream=false", "--quiet", "-p", question)
	}}
}
