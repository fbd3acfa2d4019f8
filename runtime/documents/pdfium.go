package documents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
)

const (
	// readyFile is written last, so a folder that has it is complete.
	readyFile     = "ready"
	compileTime   = 5 * time.Minute
	compileMemory = 4 << 30
)

// unloadedError says that the folder's native code is damaged, or is for another version or CPU.
type unloadedError struct{ error }

// withPDFium runs a job that needs PDFium's native code, which it compiles first, or again, if need be.
func (r *Reader) withPDFium(ctx context.Context, job func() error) error {
	used, err := r.compile(ctx, nil)
	if err != nil {
		return err
	}
	err = job()
	if _, unloaded := errors.AsType[unloadedError](err); !unloaded {
		return err
	}
	if _, err := r.compile(ctx, used); err != nil {
		return err
	}
	return job()
}

// compile fills the folder, unless it is complete and is not the one known to be bad. It returns its readyFile.
// The cache is native code, so only a worker that never sees a document may write it.
func (r *Reader) compile(ctx context.Context, bad os.FileInfo) (ready os.FileInfo, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the PDF reader cannot be prepared in %s: %w", r.CacheDir, err)
		}
	}()
	readyPath := filepath.Join(r.CacheDir, readyFile)
	usable := func() bool {
		ready, err = os.Stat(readyPath)
		return err == nil && (bad == nil || !ready.ModTime().Equal(bad.ModTime()))
	}
	if usable() {
		return ready, nil
	}
	if err := os.MkdirAll(r.CacheDir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(r.CacheDir, "lock")) // other processes on this state folder wait, and need not compile
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil || usable() {
		return ready, err
	}
	entries, _ := os.ReadDir(r.CacheDir) // compiling reports what is still in its way
	for _, entry := range entries {
		if path := filepath.Join(r.CacheDir, entry.Name()); path != lock.Path() {
			_ = os.RemoveAll(path)
		}
	}
	compiler, err := sandbox.Start(WorkerKind, sandbox.Limits{Memory: compileMemory, Write: []string{r.CacheDir}})
	if err != nil {
		return nil, err
	}
	defer compiler.Close()
	ctx, cancel := context.WithTimeout(ctx, compileTime)
	defer cancel()
	payload, _ := json.Marshal(request{CacheDir: r.CacheDir}) // a string
	if _, err := compiler.Run(ctx, compileMethod, payload, nil); err != nil {
		return nil, err
	}
	if err := config.WriteFile(readyPath, nil); err != nil {
		return nil, err
	}
	return os.Stat(readyPath)
}
