package policy

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/schedule"
	"mcp-agent/scripts/engine"
)

const testLimit = time.Minute

// ErrNoTests is for a policy without a test file.
var ErrNoTests = errors.New("there are no tests")

// TestResult is how one test ended.
type TestResult struct {
	Name   string `json:"name"`
	Passed bool   `json:"passed"`
	Error  string `json:"error,omitempty"`
}

// TestFiles returns the places where the policy's tests may be. Tests can import any file, so they are guarded as it is.
func (r *Runner) TestFiles() []string {
	policy := r.config.Get().PolicyFile()
	stem := strings.TrimSuffix(policy, filepath.Ext(policy))
	return []string{stem + ".test.ts", stem + ".test.js"}
}

// TestFile returns the policy's test file, or the place for one.
func (r *Runner) TestFile() string {
	places := r.TestFiles()
	if _, err := os.Stat(places[0]); err == nil {
		return places[0]
	}
	return places[1]
}

// Test runs against the program each test whose name contains a text, in a world of its own.
func (p *Program) Test(ctx context.Context, name string) ([]TestResult, error) {
	tests, err := p.runner.loadTests(ctx, p.unsaved, p.proposed)
	if err != nil {
		return nil, err
	}
	return p.runTests(ctx, tests, name)
}

func (p *Program) runTests(ctx context.Context, tests *Program, name string) (results []TestResult, err error) {
	for index, test := range tests.Tests {
		if !strings.Contains(test.Name, name) {
			continue
		}
		result := TestResult{Name: test.Name, Passed: true}
		if err := p.runTest(ctx, tests, index); err != nil {
			result = TestResult{Name: test.Name, Error: err.Error()}
		}
		results = append(results, result)
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("no test has %q in its name; run them all to see the names", name)
	}
	return results, ctx.Err()
}

// TestEntry returns the place and the text of the file at which the bundle of a test file begins.
func TestEntry(path string) (entry, text string) {
	text = "import assert from 'node:assert/strict'\nimport " + strconv.Quote("./"+filepath.Base(path)) + "\nglobalThis.assert = assert"
	return filepath.Join(filepath.Dir(path), "(tests).js"), text
}

func (r *Runner) loadTests(ctx context.Context, unsaved map[string]string, proposed bool) (*Program, error) {
	path := r.TestFile()
	entry, text := TestEntry(path)
	replace := map[string]string{entry: text}
	maps.Copy(replace, unsaved)
	if _, err := os.Stat(path); err != nil && unsaved[path] == "" {
		return nil, fmt.Errorf("%w: %s does not exist", ErrNoTests, path)
	}
	source, files, err := engine.Bundle(entry, replace)
	if _, changed := unsaved[path]; changed && proposed {
		if refusal := r.checkImports(files, slices.Collect(maps.Keys(replace))...); refusal != nil {
			return nil, refusal
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is broken: %w", path, err)
	}
	return r.describeTests(ctx, path, source)
}

func (r *Runner) describeTests(ctx context.Context, path string, source engine.Source) (*Program, error) {
	tests, err := r.load(ctx, source, nil)
	if err != nil {
		return nil, fmt.Errorf("%s is broken: %w", path, err)
	}
	if len(tests.Tests) == 0 {
		return nil, fmt.Errorf("%w in %s; write test('name', (t) => {…})", ErrNoTests, path)
	}
	return tests, nil
}

func (p *Program) runTest(ctx context.Context, tests *Program, index int) error {
	start, err := startTime(tests.Tests[index].Now, p.runner.config.Get().Agent.Location)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, testLimit, errors.New("the test ran for more than a minute"))
	defer cancel()
	stage, err := newStage(ctx, p, start)
	if err != nil {
		return err
	}
	defer stage.close()
	_, err = p.runner.handlers.RunAlone(ctx, "test", tests.payload(header{Handler: index, Now: start.UnixMilli()}, nil), tests.host(stage.host))
	if stage.failuresSeen {
		return err
	}
	failures, storeErr := stage.failures(context.WithoutCancel(ctx))
	for _, failure := range failures {
		err = errors.Join(err, errors.New("a handler failed: "+failure))
	}
	return errors.Join(err, storeErr)
}

// startTime reads a test's now. Without one, the clock starts at midnight on a Monday.
func startTime(now string, zone *time.Location) (time.Time, error) {
	if now == "" {
		return time.Date(2030, time.January, 7, 0, 0, 0, 0, zone), nil
	}
	return schedule.ParseMoment(now, time.Date(2030, time.January, 7, 0, 0, 0, -1, zone))
}
