package policy

import (
	"context"
	"net/http"
	"time"

	"mcp-agent/runtime/queue"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/engine"
)

// World is what one test gives the plugin that it tests.
type World struct {
	Hub   *tools.Hub
	Queue *queue.Queue
	Now   func() time.Time
	// Network answers as t.fetch has said.
	Network http.RoundTripper
}

// Subject is a plugin under test.
type Subject struct {
	// Source is the name of its run.Source, whose state t.state is.
	Source string
	// Mount loads it into a world, for the length of one test.
	Mount func(World) (unmount func(), err error)
}

// TestPlugin is Program.Test with a plugin in place of the policy. The tests are a bundle that begins with TestEntry.
func (r *Runner) TestPlugin(ctx context.Context, subject Subject, path string, source engine.Source) ([]TestResult, error) {
	tests, err := r.describeTests(ctx, path, source)
	if err != nil {
		return nil, err
	}
	return (&Program{runner: r, subject: subject}).runTests(ctx, tests, "")
}

// mount loads the plugin under test, if there is one.
func (s *stage) mount(subject Subject) (err error) {
	if subject.Mount == nil {
		return nil
	}
	s.source = subject.Source
	s.unmount, err = subject.Mount(World{Hub: s.Hub, Queue: s.queue.Queue, Now: s.hooks.now, Network: s.script})
	return err
}

func (s *stage) close() {
	if s.unmount != nil {
		s.unmount()
	}
	s.scratch.close()
}
