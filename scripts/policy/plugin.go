package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
)

// The calls of a plugin's worker that the owner of its Sandbox should answer or heed.
const (
	// CallCode begins the loading of the code in a new worker, and the notice CallCompiled ends it.
	CallCode, CallCompiled = "code", "compiled"
	// CallPrint is a notice with what the script has printed, and CallNote one with a reason why it could be faster.
	CallPrint, CallNote = "print", "note"
)

// Plugin is the code of a JavaScript plugin. It runs as a policy does, but in the Sandbox that each call is given.
type Plugin struct{ program *Program }

// PluginOptions are what a plugin's code runs with.
type PluginOptions struct {
	Env map[string]string
	// Persistent keeps the VM of a worker, with all that jobs do to it.
	Persistent bool
	// Subscriptions are those that Describe gave.
	Subscriptions []run.Subscription
	// Now, which may be nil, is the clock of a test.
	Now func() time.Time
}

// Sandbox is a plugin's worker, of WorkerKind, and its way out. Run must limit the job's time, and answer CallPrint,
// CallNote and the calls of fs itself.
type Sandbox struct {
	Run     RunFunc
	Network http.RoundTripper
}

// NewPlugin starts nothing.
func NewPlugin(source engine.Source, options PluginOptions) *Plugin {
	program := newProgram(code{Source: source, Env: options.Env, Plugin: true, Persistent: options.Persistent})
	program.Subscriptions, program.now = options.Subscriptions, options.Now
	return &Plugin{program}
}

func (p *Plugin) in(box Sandbox) *Program {
	program := *p.program
	program.confined = box.Run
	return &program
}

// Source returns the bundle as JSON, for a run that sleeps.
func (p *Plugin) Source() ([]byte, error) { return p.program.version().Read() }

// ToolCall is a line of a script that calls a tool by its name.
type ToolCall = engine.ToolCall

// PluginDescription is what a plugin registers, and the tools that it calls.
type PluginDescription struct {
	Tools         []Tool
	Subscriptions []run.Subscription
	ToolCalls     []ToolCall
}

// Describe evaluates the top level.
func (p *Plugin) Describe(ctx context.Context, box Sandbox) (PluginDescription, error) {
	var described description
	answer, err := box.Run(ctx, "describe", p.program.payload(header{}, nil), p.program.host(nil))
	if err == nil {
		err = json.Unmarshal(answer, &described)
	}
	return PluginDescription{described.Tools, described.Subscriptions, described.ToolCalls}, err
}

// Handle is run.Source.Handle.
func (p *Plugin) Handle(ctx context.Context, box Sandbox, job run.Job) (json.RawMessage, error) {
	return p.in(box).runHandler(ctx, job, box.Network)
}

// CallTool returns the text of a tool's result. The job comes from run.Runner.Transact.
func (p *Plugin) CallTool(ctx context.Context, box Sandbox, job run.Job, name string, args json.RawMessage) (string, error) {
	return p.in(box).callTool(ctx, job, name, args, box.Network)
}

// bundleMemory leaves room for the largest packages, and ends a file that is nested without end.
const bundleMemory = 1 << 30

// bundled is the answer of the job "bundle".
type bundled struct {
	Source engine.Source
	Sums   map[string]string
}

// BundleConfined is engine.BundleConfined in a worker that can read only these folders.
func BundleConfined(ctx context.Context, confinement engine.Confinement, folders []string) (engine.Source, map[string]string, error) {
	worker, err := sandbox.Start(WorkerKind, sandbox.Limits{Memory: bundleMemory, Read: folders})
	if err != nil {
		return engine.Source{}, nil, err
	}
	defer worker.Close()
	ctx, cancel := context.WithTimeout(ctx, loadLimit)
	defer cancel()
	payload, _ := json.Marshal(confinement) // only strings
	answer, err := worker.Run(ctx, "bundle", payload, func(_ context.Context, call string, path []byte) ([]byte, error) {
		if call == "spelling" {
			return nil, confinement.Spelling(string(path))
		}
		return nil, confinement.Admit(string(path))
	})
	var result bundled
	if errors.Is(err, sandbox.ErrMemoryLimit) {
		err = fmt.Errorf("it is too large, or nested too deeply, to be read: %w", err)
	} else if err == nil {
		err = json.Unmarshal(answer, &result)
	}
	return result.Source, result.Sums, err
}
