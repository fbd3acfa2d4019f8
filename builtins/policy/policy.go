// Package policy is the built-in server by which the model proposes changes to the policy, and the owner approves them.
package policy

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
)

const (
	replayed         = 24 * time.Hour
	replayLimit      = time.Minute
	shownDifferences = 10
	maxFiles         = 100
)

var errLongReplay = errors.New("there are too many events to replay within a minute")

type server struct {
	live  *policy.Live
	files policy.Files
}

type proposal struct {
	Code  *string
	Tests string
	Files map[string]string
}

// New returns the server, whose endpoint takes no arguments.
func New(args []string, live *policy.Live, protected guard.Protected) (tools.Server, error) {
	if len(args) > 0 {
		return tools.Server{}, fmt.Errorf("policy takes no arguments, and got %q", args[0])
	}
	s := server{live, policy.Files{Runner: live.Runner, Protected: protected}}
	read := tools.Define(mcp.NewTool("read", mcp.WithReadOnlyHintAnnotation(true),
		mcp.WithDescription("Read the policy, the files that it imports, its tests and its API. The policy is JavaScript that handles events and schedules, such as 'every morning, send me…'.")),
		tools.Harmless, s.read)
	propose := tools.Define(mcp.NewTool("propose",
		mcp.WithDescription("Propose a new policy; read it first. It is checked, tested and replayed, and is live once the owner approves."),
		mcp.WithString("code", mcp.Description("The whole main file, if it changes")),
		mcp.WithObject("files", mcp.AdditionalProperties(map[string]any{"type": "string"}), mcp.Description("The whole text of each imported file that is new or changes, by its path, such as lib/mail.js")),
		mcp.WithString("tests", mcp.Description("The whole test file, if it changes"))), tools.Dangerous, s.save)
	propose.Review = s.review
	return tools.Server{Tools: []tools.Tool{read, propose}}, nil
}

func (s server) read(context.Context, struct{}) (tools.Result, error) {
	var text strings.Builder
	for _, path := range []string{s.files.Main(), s.live.Runner.TestFile()} {
		content, err := policy.Read(path)
		if err != nil {
			return tools.Result{}, err
		}
		if content == "" {
			content = "(there is none yet)"
		}
		fmt.Fprintf(&text, "=== %s ===\n%s\n\n", filepath.Base(path), content)
	}
	for _, path := range s.files.Modules() {
		content, err := s.files.ReadModule(path)
		if err != nil {
			content = fmt.Sprintf("(not shown: %v)", err)
		}
		fmt.Fprintf(&text, "=== %s ===\n%s\n\n", s.files.Name(path), content)
	}
	return tools.Result{Text: text.String() + "=== The API ===\n" + policy.Declarations}, nil
}

// changedFiles returns the text that a proposal gives each path.
func (s server) changedFiles(proposed proposal) (map[string]string, error) {
	if len(proposed.Files) > maxFiles {
		return nil, fmt.Errorf("a proposal may have %d files", maxFiles)
	}
	files, modules := map[string]string{}, s.files.Modules()
	for name, text := range proposed.Files {
		path, err := s.files.Path(name, modules)
		if err != nil {
			return nil, fmt.Errorf("%q cannot be proposed: %w", name, err)
		}
		files[path] = text
	}
	if proposed.Code != nil {
		files[s.files.Main()] = *proposed.Code
	}
	if proposed.Tests != "" {
		files[s.live.Runner.TestFile()] = proposed.Tests
	}
	if len(files) == 0 {
		return nil, errors.New("give code, tests or files")
	}
	return files, nil
}

// review turns back a proposal that is broken or fails its tests, so that the owner sees only ones that work.
func (s server) review(ctx context.Context, args json.RawMessage) (tools.Review, error) {
	proposed, err := tools.Decode[proposal](args)
	if err != nil {
		return tools.Review{}, err
	}
	files, err := s.changedFiles(proposed)
	if err != nil {
		return tools.Review{}, err
	}
	draft, err := s.live.Runner.Propose(ctx, files)
	if err != nil {
		return tools.Review{}, fmt.Errorf("the proposal does not load: %w", err)
	}
	results, err := draft.Test(ctx, "")
	if errors.Is(err, policy.ErrNoTests) && files[s.live.Runner.TestFile()] == "" {
		err = nil
	}
	for _, result := range results {
		if !result.Passed {
			err = errors.Join(err, fmt.Errorf("the proposal fails the test %q: %s", result.Name, result.Error))
		}
	}
	saved := map[string]string{} // also of the files that it leaves alone, since it was tested with those
	for _, path := range slices.Concat(slices.Collect(maps.Keys(files)), s.files.Modules(), []string{s.files.Main(), s.live.Runner.TestFile()}) {
		text, readErr := policy.Read(path)
		if _, changed := files[path]; changed {
			err = errors.Join(err, readErr)
		}
		saved[path] = text
	}
	return tools.Review{
		MustAsk:     i18n.Format("This changes the policy. It loads, and passes %d tests.", len(results)),
		Fingerprint: func() string { return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", saved))) },
		Preview: func() string {
			var diffs strings.Builder
			for _, path := range slices.Sorted(maps.Keys(files)) {
				diffs.WriteString(policy.Diff(s.files.Name(path), saved[path], files[path]))
			}
			preview := diffs.String()
			ctx, cancel := context.WithTimeoutCause(ctx, replayLimit, errLongReplay)
			defer cancel()
			report, err := draft.Replay(ctx, s.live.Queue, time.Now().Add(-replayed))
			if err != nil {
				return preview + "\nThe replay failed: " + err.Error()
			}
			return preview + "\nReplay of the last 24 hours:\n" + report.Text(shownDifferences)
		},
	}, err
}

func (s server) save(ctx context.Context, proposed proposal) (tools.Result, error) {
	files, err := s.changedFiles(proposed)
	if err == nil {
		err = policy.SaveAll(files, s.files.Main())
	}
	if err != nil {
		return tools.Result{}, err
	}
	return tools.Textf("The new policy is saved and in force."), s.live.Reload(ctx)
}
