package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// FileName is the config's name in the agent folder.
	FileName = "mcp-agent.toml"
	// MaxFileSize limits a config, prompt, policy or skill file.
	MaxFileSize = 4 << 20

	// StateDirName is the state folder's usual name in the agent folder.
	StateDirName = hiddenDir

	hiddenDir = ".mcp-agent"
)

// ReadText reads a config, prompt, policy or skill file as UTF-8, or as its byte order mark says. Line ends are kept.
// A missing file matches fs.ErrNotExist.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return DecodeText(path, file)
}

// DecodeText is ReadText for a stream, which errors call name.
func DecodeText(name string, r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > MaxFileSize {
		return "", &fs.PathError{Op: "read", Path: name, Err: errors.New("the file is larger than the limit of 4 MiB")}
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}

// ExpandHome replaces a leading ~ with the home folder.
func ExpandHome(path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, "~"+string(filepath.Separator)) {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path
	}
	return home + path[1:]
}

// findFiles fills in File, Dir and StateDir.
func (c *Config) findFiles(options Options) (err error) {
	homeDir := filepath.Clean(ExpandHome("~/" + hiddenDir))
	file := cmp.Or(ExpandHome(options.File), firstExisting(FileName, filepath.Join(homeDir, FileName)))
	switch {
	case file != "":
		if c.File, err = filepath.Abs(file); err != nil {
			return err
		}
		c.Dir = filepath.Dir(c.File)
	case filepath.IsAbs(homeDir):
		c.Dir = homeDir
	default:
		return errors.New("there is no config here and no home folder: set HOME, or pass --config-file")
	}
	stateDir := filepath.Join(c.Dir, hiddenDir)
	if sameDir(c.Dir, homeDir) {
		stateDir = filepath.Join(c.Dir, "state")
	}
	c.stateDirChosen = options.StateDir != ""
	c.StateDir, err = filepath.Abs(cmp.Or(ExpandHome(options.StateDir), stateDir))
	return err
}

func sameDir(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// firstExisting counts a broken link as existing, so that it is reported and not passed over.
func firstExisting(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			return path
		}
	}
	return ""
}

// inDir resolves a path that is relative to the agent folder.
func (c *Config) inDir(path string) string {
	path = ExpandHome(path)
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.Dir, path)
}

// EnsureStateDir makes the state folder, private and ignored by git. A folder of the user's own that --state-dir names,
// with other files in it, is left as it is.
func (c *Config) EnsureStateDir() error {
	const ignoreAll = "*\n"
	ignore := filepath.Join(c.StateDir, ".gitignore")
	err := os.MkdirAll(c.StateDir, 0o700)
	if text, _ := os.ReadFile(ignore); err == nil && string(text) != ignoreAll {
		if entries, _ := os.ReadDir(c.StateDir); len(entries) > 0 && c.stateDirChosen {
			return nil
		}
		err = os.WriteFile(ignore, []byte(ignoreAll), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot make the state folder (choose another with --state-dir): %w", err)
	}
	_ = os.Chmod(c.StateDir, 0o700) // a mounted volume may not allow it
	return nil
}

// PromptFile returns the configured prompt file, else PROMPT.md in the agent folder. It need not exist.
func (c *Config) PromptFile() string {
	return cmp.Or(c.Prompt.File, c.inDir("PROMPT.md"))
}

// SystemPrompt returns the owner's system prompt, or "" when none is given.
func (c *Config) SystemPrompt() (string, error) {
	text := c.Prompt.System
	if strings.TrimSpace(text) == "" {
		err := c.Require("prompt")
		if err != nil {
			return "", err
		}
		text, err = ReadText(c.PromptFile())
		if err != nil && (c.Prompt.File != "" || !errors.Is(err, fs.ErrNotExist)) {
			return "", &Error{File: c.File, Message: "cannot read the prompt file: " + err.Error()}
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
}

// PolicyFile returns the policy that is configured or exists, else the place for a new one.
func (c *Config) PolicyFile() string {
	script := c.inDir("autopilot.js")
	return cmp.Or(c.Policy.File, firstExisting(script, c.inDir("autopilot.ts")), script)
}
