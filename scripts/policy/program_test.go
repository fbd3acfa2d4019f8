package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/run"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/scripts/engine"
	"mcp-agent/testdata/harness"
)

func TestMain(m *testing.M) {
	sandbox.Main(map[string]func() sandbox.Handler{WorkerKind: NewWorker})
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

func testRunner(t testing.TB) *Runner {
	cfg := &config.Config{}
	cfg.Agent.Location = time.UTC
	runner := NewRunner(config.NewLive(cfg), func(line string) { t.Log(line) })
	t.Cleanup(runner.Close)
	return runner
}

// loadPolicy loads code that may import what `packages` has, and the npm packages of testdata/node.
func loadPolicy(t testing.TB, runner *Runner, code string) *Program {
	t.Helper()
	dir := t.TempDir()
	for name, text := range packages {
		path := filepath.Join(dir, name)
		harness.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		harness.Check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	for _, name := range []string{"zod", "date-fns", "lodash-es"} {
		if strings.Contains(code, "'"+name+"'") {
			if err := os.Symlink(harness.NeedNPM(t, name), filepath.Join(dir, "node_modules", name)); err != nil {
				t.Skip(err)
			}
		}
	}
	path := filepath.Join(dir, "autopilot.js")
	source, _, err := engine.Bundle(path, map[string]string{path: code})
	if err != nil {
		t.Fatal(err)
	}
	program, err := runner.load(t.Context(), source, map[string]string{"REGION": "eu"})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// jobFor has one host for the calls and the fetches of a handler.
func jobFor(handler int, host func(call string, args []byte) ([]byte, error)) run.Job {
	return run.Job{
		Handler: handler, Input: json.RawMessage(`{"id":1,"data":{}}`), KeepMemo: func(json.RawMessage) {}, Abort: func(error) {},
		Host: func(_ context.Context, call string, args []byte) ([]byte, error) { return host(call, args) },
		Record: func(args []byte, _ bool, _ func(context.Context) ([]byte, error)) ([]byte, error) {
			return host("fetch", args)
		},
	}
}

func TestAHostErrorKeepsItsIdentity(t *testing.T) {
	runner := testRunner(t)
	for body, wraps := range map[string]bool{
		`await tools.a.b()`:                     true,
		`state.set('k', 1)`:                     true,
		`await fetch('http://127.0.0.1/never')`: true,
		`await Promise.all([agent.run('x'), new Promise((r) => setTimeout(r, 500))])`: true,
		`tools.a.b()`: true,
		`try { await tools.a.b() } catch (cause) { throw new Error('mine', { cause: { cause } }) }`: true,
		`try { await tools.a.b() } catch (e) { try { send('x') } catch {}; throw e }`:               true,
		`try { await tools.a.b() } catch (e) { throw new Error(e.message) }`:                        false,
		`try { await tools.a.b() } catch { const e = new Error('circle'); throw (e.cause = e) }`:    false,
	} {
		var first error
		_, err := loadPolicy(t, runner, `on('x', async () => { `+body+` })`).handle(t.Context(), jobFor(0, func(string, []byte) ([]byte, error) {
			refusal := errors.New("refused")
			if first == nil {
				first = refusal
			}
			return nil, refusal
		}))
		if err == nil || first == nil || errors.Is(err, first) != wraps {
			t.Errorf("%s: got %v, and want it to wrap the host's error: %v", body, err, wraps)
		}
	}
}

func TestTheHostHasAllWritesBeforeAReadACallAndTheEnd(t *testing.T) {
	program := loadPolicy(t, testRunner(t), `on('x', async () => {
		state.set('a', 'two\nlines')
		state.get('a')
		const called = tools.a.b()
		state.delete('b')
		await called
		try { state.set('k'.repeat(2000), 1) } catch (error) { state.set('c', error.message) }
		return 'the\nend'
	})`)
	var calls []string
	result, err := program.handle(t.Context(), jobFor(0, func(call string, args []byte) ([]byte, error) {
		calls = append(calls, call+string(args))
		return nil, nil
	}))
	want := []string{
		`state.set["a","two\nlines"]`, `state.get["a"]`, `state.delete["b"]`, `tools.call["a.b",{}]`,
		`state.set["c","a state key is over the limit of 1 KiB"]`,
	}
	if err != nil || string(result) != `"the\nend"` || !slices.Equal(calls, want) {
		t.Errorf("got %s, %v after %q", result, err, calls)
	}
}

func TestStateThatWasReadAheadServesUntilAWriteOrAWait(t *testing.T) {
	program := loadPolicy(t, testRunner(t), `on('x', async () => {
		const seen = [state.get('a'), state.get('unset')]
		state.set('b', 0)
		seen.push(state.get('b'))
		await new Promise((resolve) => setTimeout(resolve, 1))
		return [...seen, state.get('c')]
	})`)
	var calls []string
	job := jobFor(0, func(call string, args []byte) ([]byte, error) {
		calls = append(calls, call+string(args))
		return []byte(`"asked"`), nil
	})
	job.ReadAhead = map[string]string{"a": "1", "unset": "", "b": "2", "c": "3", "unused": "4"}
	job.NoteRead = func(key string) { calls = append(calls, "read "+key) }
	result, err := program.handle(t.Context(), job)
	want := []string{"read a", "read unset", `state.set["b",0]`, `state.get["b"]`, `state.get["c"]`}
	if err != nil || string(result) != `[1,null,"asked","asked"]` || !slices.Equal(calls, want) {
		t.Errorf("got %s, %v after %q", result, err, calls)
	}
}

func TestARepeatSaysWhenItCanOnlyWait(t *testing.T) {
	program := loadPolicy(t, testRunner(t), `on('x', async () => {
		await tools.a.first()
		state.get('k')
		await new Promise((resolve) => setTimeout(resolve, 1))
		await Promise.all([tools.a.held(), tools.a.quick()])
	})`)
	var mu sync.Mutex
	var heard []string
	released := make(chan struct{})
	job := jobFor(0, func(_ string, args []byte) ([]byte, error) {
		if string(args) == `["a.held",{}]` {
			<-released
		}
		return nil, nil
	})
	job.Repeat, job.Idle = true, func(begun, answered int) {
		mu.Lock()
		defer mu.Unlock()
		if heard = append(heard, fmt.Sprint(begun, answered)); answered == 2 {
			close(released)
		}
	}
	if _, err := program.handle(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	heard = slices.DeleteFunc(heard, func(counts string) bool { return counts == "3 1" }) // unless the quick one was there already
	if want := []string{"1 0", "3 2"}; !slices.Equal(heard, want) {
		t.Errorf("heard %q, want %q", heard, want)
	}
	job.Repeat, heard = false, nil
	if _, err := program.handle(t.Context(), job); err != nil || heard != nil {
		t.Errorf("a first attempt: %v, heard %q", err, heard)
	}
}

func TestARepeatGetsTheSameClockHoweverOftenItIsRead(t *testing.T) {
	program := loadPolicy(t, testRunner(t), `on('x', async () => {
		let sum = 0
		for (let i = 0; i < 20000; i++) sum += Date.now() % 1000
		await tools.a.b({ sum, at: new Date(), id: Math.random() })
		await new Promise((resolve) => setTimeout(resolve, 2))
		return Date.now()
	})`)
	var calls []string
	var memo json.RawMessage
	job := jobFor(0, func(_ string, args []byte) ([]byte, error) {
		calls = append(calls, string(args))
		return nil, nil
	})
	job.KeepMemo = func(kept json.RawMessage) { memo = kept }
	first, err := program.handle(t.Context(), job)
	job.Memo = memo
	second, again := program.handle(t.Context(), job)
	if err != nil || again != nil || calls[0] != calls[1] || string(first) == string(second) {
		t.Errorf("calls %q; ends %s and %s; %v, %v", calls, first, second, err, again)
	}
}

func TestAStoredClockOfFormat3IsReplayed(t *testing.T) {
	_, clock := decodeMemo(json.RawMessage(`{"clock":[5,5,7]}`))
	got := []int64{clock.now().UnixMilli(), clock.now().UnixMilli(), clock.now().UnixMilli()}
	if !slices.Equal(got, []int64{5, 5, 7}) || time.Since(clock.now()) > time.Minute {
		t.Errorf("got %v", got)
	}
}
