package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

// RestoreOptions say where a backup goes.
type RestoreOptions struct {
	// Dir is the new agent folder. StateDir may be empty, for the usual place.
	Dir, StateDir string
	// Overwrite allows replacing files. Without it, Restore returns an *ExistsError if there are any.
	Overwrite bool
}

// Restored is a backup that is in place.
type Restored struct {
	Manifest
	// Config has the new paths.
	Config  *config.Config
	Backlog store.Backlog
}

// ExistsError lists the files that a restore would overwrite.
type ExistsError struct{ Files []string }

func (e *ExistsError) Error() string {
	const named = 5
	list := strings.Join(e.Files[:min(len(e.Files), named)], ", ")
	if len(e.Files) > named {
		list += fmt.Sprintf(" and %d more", len(e.Files)-named)
	}
	return "nothing was restored, since it would overwrite " + list + ": choose an empty folder, or pass --force"
}

// Restore unpacks a backup, and leaves its store held. It reads and checks all of it before any file takes its place.
// Files that the backup does not have are kept.
func Restore(ctx context.Context, name string, options RestoreOptions) (*Restored, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	zipped, archive, manifest, err := openArchive(file)
	if err != nil {
		return nil, fmt.Errorf("cannot restore %s: %w", name, err)
	}
	cfg, err := config.Locate(config.Options{File: filepath.Join(options.Dir, manifest.Config), StateDir: options.StateDir})
	if err != nil {
		return nil, err
	}
	agent, err := newStage(cfg.Dir)
	if err != nil {
		return nil, err
	}
	defer agent.close()
	state, err := newStage(cfg.StateDir)
	if err != nil {
		return nil, err
	}
	defer state.close()

	if err = unpack(ctx, archive, map[string]*stage{agentPart: agent, statePart: state}); err == nil {
		_, err = io.Copy(io.Discard, zipped) // gzip's checksum is at the end
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was restored from %s: %w", name, explainDamage(err))
	}
	restored := &Restored{Manifest: manifest, Config: cfg}
	if err := restored.hold(ctx, state); err != nil {
		return nil, fmt.Errorf("nothing was restored from %s: %w", name, err)
	}
	return restored, install(agent, state, options.Overwrite)
}

func openArchive(file *os.File) (zipped *gzip.Reader, archive *tar.Reader, manifest Manifest, err error) {
	const manifestBytes = 64 << 10
	if !isBackup(file) {
		return nil, nil, manifest, errors.New("it is not a file that `mcp-agent backup` wrote")
	}
	if zipped, err = gzip.NewReader(file); err == nil {
		archive = tar.NewReader(zipped)
		_, err = archive.Next()
	}
	if err == nil {
		err = json.NewDecoder(io.LimitReader(archive, manifestBytes)).Decode(&manifest)
	}
	switch {
	case err != nil:
		err = explainDamage(err)
	case manifest.Format > format:
		err = errors.New("a newer mcp-agent wrote it; upgrade mcp-agent")
	case !filepath.IsLocal(manifest.Config) || filepath.Base(manifest.Config) != manifest.Config || manifest.Config == ".":
		err = errLeadsOut(manifest.Config)
	}
	return zipped, archive, manifest, err
}

func explainDamage(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, tar.ErrHeader) {
		return fmt.Errorf("the file is cut short or damaged (%w); copy it again, or take an earlier one", err)
	}
	return err
}

func errLeadsOut(name string) error {
	return fmt.Errorf("its entry %q leads out of the folder, which none that `mcp-agent backup` writes does", name)
}

func unpack(ctx context.Context, archive *tar.Reader, stages map[string]*stage) error {
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return errors.Join(stages[agentPart].makeLinks(), stages[statePart].makeLinks())
		} else if err != nil {
			return err
		}
		part, name, _ := strings.Cut(strings.TrimSuffix(header.Name, "/"), "/")
		local, err := filepath.Localize(name)
		if stages[part] == nil || err != nil {
			return errLeadsOut(header.Name)
		}
		if err := stages[part].add(local, header, archive); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// hold checks and holds the staged store, so that no agent can ever find it in place and not held.
func (r *Restored) hold(ctx context.Context, state *stage) error {
	if _, err := state.staged.Lstat(store.FileName); err != nil {
		state.names = append(state.names, store.FileName) // the agent had never run, and Open makes it
	}
	db, err := store.Open(state.staged.Name())
	if err != nil {
		return err
	}
	if err = db.HoldRestored(ctx, store.Relocation{From: r.Dir, To: r.Config.Dir}, store.Relocation{From: r.StateDir, To: r.Config.StateDir}); err == nil {
		r.Backlog, err = db.Backlog(ctx)
	}
	return errors.Join(err, db.Close())
}

func install(agent, state *stage, overwrite bool) error {
	existing, err := agent.conflicts()
	if err != nil {
		return err
	}
	inState, err := state.conflicts()
	if err != nil {
		return err
	}
	if existing = append(existing, inState...); len(existing) > 0 && !overwrite {
		return &ExistsError{existing}
	}
	lock := flock.New(filepath.Join(state.folder.Name(), store.LockName))
	defer lock.Close()
	if free, err := lock.TryLock(); !free {
		return errors.Join(err, fmt.Errorf("nothing was restored, since an agent is running on %s: stop it first", state.folder.Name()))
	}
	// SQLite would apply an old store's log to the new one.
	if err := errors.Join(state.folder.RemoveAll(store.FileName+"-wal"), state.folder.RemoveAll(store.FileName+"-shm")); err != nil {
		return err
	}
	if err := state.install(); err != nil {
		return err
	}
	return agent.install()
}
