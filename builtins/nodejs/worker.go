package nodejs

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"mcp-agent/runtime/sandbox"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/engine"
)

// WorkerKind is the name under which sandbox.Main must know Worker.
const WorkerKind = "nodejs"

const (
	methodTool = "tool"  // yields the script's value
	methodFile = "file:" // and the file's name; yields nothing

	noticeStdout = "stdout"
	noticeStderr = "stderr"
)

// Worker makes the handler that runs scripts.
func Worker() sandbox.Handler {
	packages := new(engine.PackageCache) // a worker runs one script at a time
	return func(job *sandbox.Job) ([]byte, error) {
		defer packages.Release()
		return runScript(job, packages)
	}
}

func runScript(job *sandbox.Job, packages *engine.PackageCache) ([]byte, error) {
	code := string(job.Payload)
	name, fromFile := strings.CutPrefix(job.Method, methodFile)
	if !fromFile {
		name = "script.js"
	}
	out := &printer{job: job}
	value, err := evaluate(job, name, code, engine.Options{Print: out.print, Packages: packages}, !fromFile)
	out.flush()
	if exit, ok := errors.AsType[*engine.Exit](err); ok && exit.Code == 0 {
		return nil, nil
	}
	if thrown, ok := errors.AsType[*engine.Error](err); ok {
		err = errors.New(tools.Clip(thrown.Error(), maxOutput) + excerpt(thrown, name, code))
	}
	if out.printed+len(value) > maxOutput {
		return nil, errOutputLimit
	}
	return []byte(value), err
}

func evaluate(job *sandbox.Job, name, code string, options engine.Options, wantValue bool) (string, error) {
	program, err := engine.CompileScript(name, code)
	if err != nil {
		return "", err
	}
	vm := engine.New(job, options)
	defer vm.Close()
	value, err := vm.Run(program)
	if err == nil {
		err = vm.Finish()
	}
	if err != nil || !wantValue {
		return "", err
	}
	return vm.Show(value)
}

// excerpt quotes the line that an error names.
func excerpt(thrown *engine.Error, name, code string) string {
	lines := strings.Split(code, "\n")
	for _, frame := range thrown.Frames {
		if frame.File == name && frame.Line >= 1 && frame.Line <= len(lines) {
			return fmt.Sprintf("\nline %d: %s", frame.Line, tools.Clip(strings.TrimSpace(lines[frame.Line-1]), 200))
		}
	}
	return ""
}

const (
	// promptWrites go to the parent one by one, so that they survive a crash of the worker.
	// Later ones are gathered, for a batch's time or size at most.
	promptWrites = 200
	batchTime    = 5 * time.Millisecond
	batchSize    = 32 << 10
)

// printer sends a script's output to the parent.
type printer struct {
	job             *sandbox.Job
	printed, writes int

	mu      sync.Mutex
	notice  string
	pending []byte
}

func (p *printer) print(stream engine.Stream, text string) error {
	notice, kept := noticeStdout, tools.Clip(text, maxOutput-p.printed)
	if stream == engine.Stderr {
		notice = noticeStderr
	}
	p.printed += len(kept)
	p.writes++
	p.mu.Lock()
	defer p.mu.Unlock()
	if notice != p.notice {
		p.send()
	}
	first := len(p.pending) == 0
	p.notice, p.pending = notice, append(p.pending, kept...)
	if p.writes <= promptWrites || len(p.pending) >= batchSize {
		p.send()
	} else if first {
		time.AfterFunc(batchTime, p.flush)
	}
	if len(kept) < len(text) {
		return errOutputLimit
	}
	return nil
}

func (p *printer) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.send()
}

func (p *printer) send() {
	if len(p.pending) > 0 {
		p.job.Notify(p.notice, p.pending)
		p.pending = p.pending[:0]
	}
}
