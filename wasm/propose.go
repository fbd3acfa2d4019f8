package wasm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/tools"
	"mcp-agent/scripts/policy"
)

const (
	authorSkill = "write-plugin"
	trialTime   = 2 * time.Minute
	// trialOutput is how much of what a trial prints the model is shown.
	trialOutput = 8 << 10
)

var (
	errLongTrial    = errors.New("the plugin's tests ran for more than two minutes")
	errNoSuchPlugin = errors.New("it is not in the plugins folder")
)

// EditConfig makes a change to the config's file, and puts it in force before it returns.
type EditConfig func(ctx context.Context, change func(config.File) error) error

// author lets the model write scripts.
type author struct {
	*Folder
	editConfig EditConfig
}

// draft is the arguments of both tools.
type draft struct {
	File, Code, Tests string
	Grants            json.RawMessage
}

// AuthorTools returns the tools by which the model tries a script, and offers it to the owner with the grants that it needs.
func (f *Folder) AuthorTools(editConfig EditConfig) []tools.Tool {
	a := author{f, editConfig}
	list := map[string]any{"type": "array", "items": map[string]any{"type": "string"}}
	flag := map[string]any{"type": "boolean"}
	define := func(name, description string, readOnly bool) mcp.Tool {
		return mcp.NewTool(name, mcp.WithDescription(description), mcp.WithReadOnlyHintAnnotation(readOnly),
			mcp.WithString("file", mcp.Required(), mcp.Description("NAME.js or NAME.ts")),
			mcp.WithString("code", mcp.Required(), mcp.Description("The whole file")),
			mcp.WithString("tests", mcp.Description("The whole test file")),
			mcp.WithObject("grants", mcp.Description("Only what it needs"), mcp.Properties(map[string]any{
				"hosts": list, "read": list, "write": list, "tools": list, "events": list, "send": flag, "model": flag,
			})))
	}
	try := tools.Define(define("try_plugin", "Load a plugin and run its tests. It saves nothing and reaches nothing.", true), tools.Harmless, a.try)
	propose := tools.Define(define("propose_plugin", "Offer a plugin to the owner. It is tested, and is live once they approve.", false), tools.Dangerous, a.save)
	propose.Review, propose.Skill, try.Skill = a.review, authorSkill, authorSkill
	return []tools.Tool{try, propose}
}

// read checks a draft's name and grants.
func (a author) read(d draft) (s source, wanted *Grants, err error) {
	if s, err = a.scriptIn(d.File); err != nil {
		return s, nil, err
	}
	wanted, err = readGrants(d.Grants, a.config.Get().Dir)
	return s, wanted, err
}

// scriptIn returns the script that has, or may have, this file name.
func (a author) scriptIn(file string) (s source, err error) {
	cfg, name := a.config.Get(), strings.TrimSuffix(file, filepath.Ext(file))
	if !isScript(file) || !isPluginFile(file) {
		return s, errors.New("file must be NAME.js or NAME.ts, and the tests go in tests")
	}
	s = sourceAt(name, filepath.Join(a.dir, file))
	sources, err := listSources(a.dir)
	if err = cmp.Or(err, checkFreeName(s, hasServer(cfg, name))); err != nil {
		return s, err
	}
	if known := namesake(sources, name).module; known != "" && known != s.module {
		return s, fmt.Errorf("there is already a plugin %s: give that as file if it is a script to replace, or choose another name", filepath.Base(known))
	}
	if !cfg.Plugin(name).Enabled {
		return s, fmt.Errorf("the owner has switched the plugin %s off in the config", name)
	}
	s.sidecar = sources[name].sidecar
	return s, nil
}

// readGrants makes the paths absolute, so that the owner sees where they lead.
func readGrants(text json.RawMessage, agentDir string) (*Grants, error) {
	wanted := &Grants{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.DisallowUnknownFields(); len(text) > 0 && (decoder.Decode(wanted) != nil || wanted.SHA256 != "") {
		return nil, errors.New("grants takes the lists hosts, read, write, tools and events, and the switches send and model; the owner sets config and limits")
	}
	for key, values := range wanted.lists() {
		for i, value := range values {
			// The config would expand a variable, to something that the owner has not seen.
			if value = strings.TrimSpace(value); value == "" || strings.Contains(value, "$") {
				return nil, fmt.Errorf("%q cannot be granted under %s", value, key)
			}
			if values[i] = value; key == "read" || key == "write" {
				if values[i] = filepath.Clean(config.ExpandHome(value)); !filepath.IsAbs(values[i]) {
					values[i] = filepath.Join(agentDir, value)
				}
			}
		}
	}
	return wanted, nil
}

// trial is a draft that loads, and how its tests went.
type trial struct {
	*rehearsal
	wanted  *Grants
	results []policy.TestResult

	mu      sync.Mutex
	printed strings.Builder
}

func (t *trial) note(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if room := trialOutput - t.printed.Len(); room > 0 {
		t.printed.WriteString(tools.Clip(line, room) + "\n")
	}
}

// run loads a draft and runs its tests, or else the saved ones. The draft gets the names of its config and not the
// values, since what it prints goes back to whoever wrote it.
func (a author) run(ctx context.Context, d draft) (*trial, error) {
	s, wanted, err := a.read(d)
	if err != nil {
		return nil, err
	}
	settings := wanted.addedTo(a.config.Get().Plugin(s.name))
	placeholders := map[string]any{}
	for key := range settings.Config {
		placeholders[key] = "(" + key + ")"
	}
	settings.Config = placeholders
	ctx, cancel := context.WithTimeoutCause(ctx, trialTime, errLongTrial)
	defer cancel()
	t := &trial{wanted: wanted}
	if t.rehearsal, err = a.rehearse(ctx, s, []byte(d.Code), nil, settings, t.note); err != nil {
		return nil, fmt.Errorf("%s does not load: %w", d.File, err)
	}
	if d.Tests == "" {
		d.Tests, err = policy.Read(s.testFile())
	}
	if d.Tests != "" {
		t.results, err = t.test(ctx, d.Tests)
	}
	return t, cmp.Or(context.Cause(ctx), err)
}

// report is an error if a test has failed, or a handler would never run.
func (t *trial) report() (string, error) {
	lines := []string{"It loads, and has " + strings.Join(t.offers(), ", ") + "."}
	problems := deafHandlers(t.source.name, t.manifest, t.settings)
	for _, result := range t.results {
		if result.Passed {
			lines = append(lines, "ok: "+result.Name)
		} else {
			problems = append(problems, fmt.Sprintf("FAIL: %s: %s", result.Name, result.Error))
		}
	}
	if lines = append(lines, problems...); t.printed.Len() > 0 {
		lines = append(lines, "It printed:\n"+t.printed.String())
	}
	if len(problems) > 0 {
		return "", errors.New(strings.Join(lines, "\n"))
	}
	return strings.Join(lines, "\n"), nil
}

func (a author) try(ctx context.Context, d draft) (result tools.Result, err error) {
	t, err := a.run(ctx, d)
	if err == nil {
		result.Text, err = t.report()
	}
	return result, err
}

// review turns back a draft that is broken or fails its tests, so that the owner sees only ones that work.
func (a author) review(ctx context.Context, args json.RawMessage) (tools.Review, error) {
	d, err := tools.Decode[draft](args, "file", "code")
	if err != nil {
		return tools.Review{}, err
	}
	t, err := a.run(ctx, d)
	if err == nil {
		_, err = t.report()
	}
	if err != nil {
		return tools.Review{}, err
	}
	code, codeErr := policy.Read(t.source.module)
	tests, testsErr := policy.Read(t.source.testFile())
	kept := GrantsOf(a.config.Get().Plugin(t.source.name))
	return tools.Review{
		MustAsk: i18n.Plain(t.question(kept)),
		// A yes holds for the whole bundle, and for what the owner saw it replace and keep.
		Fingerprint: func() string { return digest(encode([]any{t.bundle.hash, code, tests, kept})) },
		Preview: func() string {
			preview := policy.Diff(filepath.Base(t.source.module), code, d.Code)
			if d.Tests != "" {
				preview += policy.Diff(filepath.Base(t.source.testFile()), tests, d.Tests)
			}
			return preview
		},
	}, errors.Join(codeErr, testsErr)
}

// question has the grants, since a terminal may cut a preview short.
func (t *trial) question(kept *Grants) string {
	text := fmt.Sprintf("This saves the plugin %s. It passes %d of %[2]d tests.", filepath.Base(t.source.module), len(t.results))
	added, had := t.wanted.inWords(), kept.inWords()
	if added = slices.DeleteFunc(added, func(grant string) bool { return slices.Contains(had, grant) }); len(added) > 0 {
		text += " It gets leave to: " + strings.Join(added, "; ") + "."
	}
	if len(had) > 0 {
		text += " It keeps its leave to: " + strings.Join(had, "; ") + "."
	} else if len(added) == 0 {
		text += " It gets no grants."
	}
	if len(t.settings.Config) > 0 { // which may be the keys of an earlier plugin
		text += " It can read the values of " + strings.Join(slices.Sorted(maps.Keys(t.settings.Config)), ", ") + " in its config."
	}
	if len(t.bundle.imports) > 0 {
		text += " It imports " + strings.Join(t.bundle.imports, ", ") + "."
	}
	return text + " It has " + strings.Join(t.offers(), ", ") + "."
}

func (a author) save(ctx context.Context, d draft) (result tools.Result, err error) {
	s, wanted, err := a.read(d)
	if err != nil {
		return result, err
	}
	texts := map[string]string{s.module: d.Code}
	if d.Tests != "" {
		texts[s.testFile()] = d.Tests
	}
	if err := a.install(ctx, s, texts, wanted); err != nil {
		return result, err
	}
	return tools.Textf("%s is saved and in force. Its tools can be called now.", d.File), nil
}

// install saves texts by their paths, and moves the script's pin along. It writes the code before the grants, so that the
// code which it replaces never has them.
func (a author) install(ctx context.Context, s source, texts map[string]string, wanted *Grants) (err error) {
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(path string) bool { return path == s.module })
	for _, path := range append(others, s.module) {
		if text, changed := texts[path]; changed {
			if err := config.WriteFile(path, []byte(text)); err != nil {
				return err
			}
		}
	}
	cfg := a.config.Get()
	if cfg.Plugin(s.name).SHA256 != "" {
		wanted.SHA256, err = Hash(ctx, cfg, s.name)
	}
	if a.Refresh(); err == nil && wanted.SHA256 == "" {
		err = a.failure(s.name) // the old version is still in use then
	}
	if err == nil && (wanted.SHA256 != "" || len(wanted.inWords()) > 0) {
		err = a.editConfig(ctx, func(config.File) error { return Grant(cfg, s.name, wanted) })
	}
	if err != nil {
		return fmt.Errorf("%s is saved, but got no new grants: %w", filepath.Base(s.module), err)
	}
	a.Refresh()
	if err := a.failure(s.name); err != nil {
		return fmt.Errorf("%s is saved, but does not load: %w", filepath.Base(s.module), err)
	}
	return nil
}

// failure is why a plugin's file is not the version in use, or nil.
func (f *Folder) failure(name string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if s := f.slots[name]; s != nil {
		return s.err
	}
	return errNoSuchPlugin
}
