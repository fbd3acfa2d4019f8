package engine

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"mcp-agent/runtime/sandbox"
)

// runner is a worker's module and its current instance.
type runner struct {
	setup   Setup
	runtime wazero.Runtime
	module  wazero.CompiledModule
	budget  budget
	memory  arena
	kernel  kernel
	files   files

	instance  api.Module // nil between calls, unless the plugin is persistent
	functions map[string]api.Function

	// These belong to the current call.
	parent         func(call string, args []byte) ([]byte, error)
	stdout, stderr stream
	response       HTTPAnswer
}

// NewCompiler returns the handler of a CompilerKind worker.
func NewCompiler() sandbox.Handler {
	return func(job *sandbox.Job) ([]byte, error) {
		var r runner
		if err := r.compile(string(job.Payload)); err != nil {
			return nil, err
		}
		return encode(r.shape()), nil
	}
}

// NewRunner returns the handler of a RunnerKind worker, which must be given one job at a time.
func NewRunner() sandbox.Handler {
	// With one job at a time, more threads would only add the cost of waking them to every message.
	runtime.GOMAXPROCS(1)
	// The heap is mostly the guest's memory, which is cheap to mark. Collecting early reuses pages that are warm.
	debug.SetGCPercent(25)
	r := &runner{functions: map[string]api.Function{}}
	r.memory.budget = &r.budget
	r.kernel = kernel{memory: arena{budget: &r.budget}, lengths: map[uint64]uint64{}}
	r.files.open = map[string]*inode{}
	r.files.ask = func(request FileRequest) (answer FileAnswer) {
		r.askJSON(HostFile, request, &answer)
		return answer
	}
	return func(job *sandbox.Job) ([]byte, error) {
		r.parent = job.Call
		if r.module == nil {
			if err := catch(r.load); err != nil {
				// Only a new worker could reach a repaired cache folder.
				fmt.Fprintln(os.Stderr, "cannot load the compiled module:", err)
				os.Exit(1)
			}
		}
		return r.run(job.Method, job.Payload)
	}
}

func (r *runner) load() error {
	r.askJSON(HostSetup, nil, &r.setup)
	r.budget.limit = uint64(r.setup.Memory)
	if err := r.compile(r.setup.Dir); err != nil {
		return err
	}
	r.ask(HostLoaded, nil)
	return nil
}

// run makes one call. Its output is good until the next.
func (r *runner) run(method string, input []byte) (output []byte, err error) {
	r.stdout.Reset()
	r.stderr.Reset()
	r.response, r.budget.exceeded = HTTPAnswer{}, false
	r.kernel.reset()
	var status uint32
	if name, ok := strings.CutPrefix(method, CallPrefix); ok {
		err = catch(func() (err error) { status, err = r.call(name, input); return err })
	} else {
		err = catch(func() error { return r.start(input) })
	}
	// After a trap or an exit the instance's state cannot be trusted.
	reusable := err == nil && r.setup.Persistent && method != Start
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	if err == nil {
		err = catch(func() (err error) { output, err = r.finish(method == Start, status); return err })
	}
	if !reusable {
		r.discard()
	}
	if err != nil {
		return nil, r.explain(err)
	}
	return output, nil
}

// catch returns what the engine panics with outside a guest's call, where wazero would have caught it.
func catch(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
	}()
	return run()
}

func (r *runner) call(name string, input []byte) (status uint32, err error) {
	if r.instance == nil {
		if err := r.instantiate(nil, nil); err != nil {
			return 0, err
		}
		if err := r.initialise(); err != nil {
			return 0, err
		}
	}
	function := r.functions[name]
	if function == nil {
		if function = r.instance.ExportedFunction(name); function == nil || !callable(function.Definition()) {
			return 0, fmt.Errorf("it has no function %s", name)
		}
		r.functions[name] = function
	}
	r.kernel.input = span{r.kernel.put(input), uint64(len(input))}
	var stack [1]uint64
	err = function.CallWithStack(context.Background(), stack[:])
	return api.DecodeU32(stack[0]), err
}

// start runs a WASI program. One built with an Extism kit finds its standard input as Extism's input too.
func (r *runner) start(payload []byte) error {
	line, stdin, _ := bytes.Cut(payload, []byte("\n"))
	var args []string
	if err := json.Unmarshal(line, &args); err != nil {
		return err
	}
	if err := r.instantiate(args, stdin); err != nil {
		return err
	}
	r.kernel.input = span{r.kernel.put(stdin), uint64(len(stdin))}
	_, err := r.instance.ExportedFunction("_start").Call(context.Background())
	return err
}

func (r *runner) instantiate(args []string, stdin []byte) (err error) {
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().
		WithArgs(append([]string{r.setup.Name}, args...)...).
		WithStdin(bytes.NewReader(stdin)).WithStdout(&r.stdout).WithStderr(&r.stderr).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader).
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(&r.files, "/"))
	for key, value := range r.setup.Config {
		config = config.WithEnv(key, value)
	}
	ctx := experimental.WithMemoryAllocator(context.Background(), &r.memory)
	instance, err := r.runtime.InstantiateModule(ctx, r.module, config)
	if err == nil {
		r.instance = instance
	}
	return err
}

// initialise starts the runtime of the guest's language.
func (r *runner) initialise() error {
	ctx := context.Background()
	first := r.instance.ExportedFunction("_initialize")
	if first == nil {
		first = r.instance.ExportedFunction("__wasm_call_ctors")
	}
	if first != nil {
		if _, err := first.Call(ctx); err != nil {
			return err
		}
	}
	if haskell := r.instance.ExportedFunction("hs_init"); haskell != nil {
		_, err := haskell.Call(ctx, 0, 0)
		return err
	}
	return nil
}

// finish saves the files of a guest that ended by itself, and returns its output.
func (r *runner) finish(program bool, status uint32) ([]byte, error) {
	if err := r.files.flush(); err != nil {
		return nil, err
	}
	if r.kernel.output.length > MaxMessage {
		return nil, fmt.Errorf("its result passed the limit of %d MiB", MaxMessage>>20)
	}
	output := r.kernel.at(r.kernel.output.offset, r.kernel.output.length)
	if status != 0 || len(r.kernel.block(r.kernel.failure)) > 0 {
		return nil, &statusError{status, string(output)}
	}
	if program && output == nil {
		output = r.stdout.Bytes()
	} else if r.stdout.Len() > 0 {
		r.log(slog.LevelInfo, r.stdout.String())
	}
	if r.stderr.Len() > 0 {
		r.log(slog.LevelInfo, r.stderr.String())
	}
	return output, nil
}

// discard ends the instance. What it has written to files that are still open is dropped.
func (r *runner) discard() {
	r.files.abandon()
	if r.instance != nil {
		_ = r.instance.Close(context.Background()) // it only closes those files
	}
	r.instance = nil
	clear(r.functions)
	r.memory.park()
}

func (r *runner) log(level slog.Level, text string) {
	if level >= slog.LevelInfo {
		r.askJSON(HostLog, LogLine{int(level), Excerpt(text)}, nil)
	}
}
