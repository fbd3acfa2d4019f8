// Package backup packs an agent folder into one file while the agent runs, and unpacks it again.
//
// A backup is a gzipped tar. Its first entry is the manifest, and the rest are the agent folder under agent/ and the
// state folder under state/. Gzip's header holds the name "mcp-agent-backup", by which guards know the file.
package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/store"
)

const (
	signature    = "mcp-agent-backup"
	manifestName = signature + ".json"
	format       = 1
	agentPart    = "agent"
	statePart    = "state"
	// A file up to this size is read in one go, so that it may change length meanwhile.
	smallFile = 16 << 20
)

// Manifest says where and when a backup was taken.
type Manifest struct {
	Format int       `json:"format"`
	Time   time.Time `json:"time"`
	// Config is the config's name in the agent folder.
	Config   string `json:"config"`
	Dir      string `json:"dir"`
	StateDir string `json:"state_dir"`
}

// disposable are the names in a state folder that a backup does without. The store goes in as a snapshot.
var disposable = []string{store.FileName, store.FileName + "-*", "*.lock", "cache", ".gitignore", "status.json", ".status.json.*", snapshotPattern}

const snapshotPattern = ".snapshot-*"

// isBackup tells a backup by its first bytes.
func isBackup(file io.ReaderAt) bool {
	const gzipHeader = 10
	head := make([]byte, gzipHeader+len(signature))
	_, err := file.ReadAt(head, 0)
	return err == nil && bytes.HasPrefix(head, []byte{0x1f, 0x8b}) && string(head[gzipHeader:]) == signature
}

// Write saves the agent's folders as file, which only its owner can read. It replaces an earlier backup, whole or not
// at all, and no other file. It returns what it had to leave out, each with the reason.
func Write(ctx context.Context, cfg *config.Config, file string) (leftOut []string, err error) {
	if _, err := os.Stat(cfg.Dir); err != nil {
		return nil, errors.New("there is no agent here to back up: run this in its folder, or pass --config-file")
	}
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	if err := checkReplaceable(file); err != nil {
		return nil, err
	}
	partial, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*.partial")
	if err != nil {
		return nil, fmt.Errorf("cannot write in the folder of %s: %w", file, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(partial.Name()) }()
	p := &packer{}
	if err = errors.Join(p.pack(ctx, cfg, partial), partial.Sync(), partial.Close()); err != nil {
		return nil, err
	}
	if err := os.Rename(partial.Name(), file); err != nil {
		return nil, err
	}
	syncFolder(filepath.Dir(file))
	return p.leftOut, nil
}

func checkReplaceable(name string) error {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || isBackup(file) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is no backup, so it was left alone: choose another name", name)
}

// syncFolder makes a rename durable, on the systems that can.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

type packer struct {
	archive *tar.Writer
	// output is the backup itself, which may be in the agent folder.
	output fs.FileInfo
	// dir and stateDir have their links resolved.
	dir, stateDir string
	leftOut       []string
}

func (p *packer) pack(ctx context.Context, cfg *config.Config, output *os.File) (err error) {
	if p.output, err = output.Stat(); err != nil {
		return err
	}
	if err := cfg.EnsureStateDir(); err != nil {
		return err
	}
	if p.dir, err = filepath.EvalSymlinks(cfg.Dir); err != nil {
		return err
	}
	if p.stateDir, err = filepath.EvalSymlinks(cfg.StateDir); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(output, 256<<10)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	zipped.Name = signature + ".tar"
	p.archive = tar.NewWriter(zipped)

	now := time.Now()
	manifest, _ := json.Marshal(Manifest{format, now, filepath.Base(cfg.FileToEdit().Path), cfg.Dir, cfg.StateDir}) // of plain values
	if err := p.add(&tar.Header{Name: manifestName, Mode: 0o600, Size: int64(len(manifest)), ModTime: now}, bytes.NewReader(manifest)); err != nil {
		return err
	}
	// The store goes first, so that the files which it refers to exist by the time that they are read.
	if err := p.addStore(ctx); err != nil {
		return err
	}
	if err := p.addFolder(ctx, statePart, p.stateDir); err != nil {
		return err
	}
	if err := p.addFolder(ctx, agentPart, p.dir); err != nil {
		return err
	}
	return errors.Join(p.archive.Close(), zipped.Close(), buffered.Flush())
}

func (p *packer) addStore(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(p.stateDir, store.FileName)); errors.Is(err, fs.ErrNotExist) {
		return nil // the agent has never run
	}
	removeAbandoned(p.stateDir)
	private, err := os.MkdirTemp(p.stateDir, snapshotPattern)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(private) }()
	snapshot := filepath.Join(private, store.FileName)
	if err := store.Snapshot(ctx, p.stateDir, snapshot); err != nil {
		return err
	}
	return p.addFile(path.Join(statePart, store.FileName), snapshot)
}

// removeAbandoned deletes the snapshots of backups that were killed. A recent one may be another backup's, still at work.
func removeAbandoned(stateDir string) {
	names, _ := fs.Glob(os.DirFS(stateDir), snapshotPattern) // the pattern is valid
	for _, name := range names {
		if info, err := os.Stat(filepath.Join(stateDir, name)); err == nil && time.Since(info.ModTime()) > 12*time.Hour {
			_ = os.RemoveAll(filepath.Join(stateDir, name))
		}
	}
}

func (p *packer) addFolder(ctx context.Context, part, root string) error {
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err == nil && file != root {
			relative, _ := filepath.Rel(root, file) // it is below root
			err = p.addEntry(path.Join(part, filepath.ToSlash(relative)), root, file, entry)
		}
		if errors.Is(err, fs.ErrNotExist) { // deleted meanwhile
			return nil
		}
		return err
	})
}

func (p *packer) addEntry(name, root, file string, entry fs.DirEntry) error {
	matches := func(pattern string) bool { matched, _ := path.Match(pattern, entry.Name()); return matched }
	if file == p.stateDir || file == p.dir || matches(stagePattern) || filepath.Dir(file) == p.stateDir && slices.ContainsFunc(disposable, matches) {
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	}
	switch {
	case entry.Type()&fs.ModeSymlink != 0:
		return p.addLink(name, root, file)
	case entry.IsDir() && name == path.Join(agentPart, config.StateDirName): // a restore would mix it with the one in use
		p.leftOut = append(p.leftOut, file+", a state folder that is not in use")
		return fs.SkipDir
	case entry.IsDir():
		return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o700, ModTime: time.Now()})
	case entry.Type().IsRegular():
		return p.addFile(name, file)
	}
	return nil // a socket or a pipe holds nothing
}

// addLink keeps a link that stays within root. For one that leads out to a file, it keeps that file's content.
func (p *packer) addLink(name, root, file string) error {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		p.leftOut = append(p.leftOut, file+", a link that leads nowhere")
		return nil //nolint:nilerr // it is reported
	}
	if inRoot, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inRoot) {
		relative, _ := filepath.Rel(filepath.Dir(file), target) // both are below root
		return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: filepath.ToSlash(relative), Mode: 0o700, ModTime: time.Now()})
	}
	if info, err := os.Stat(target); err == nil && info.Mode().IsRegular() {
		return p.addFile(name, target)
	}
	if target != p.stateDir {
		p.leftOut = append(p.leftOut, file+", a link to "+target+" outside the agent folder")
	}
	return nil
}

func (p *packer) addFile(name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || os.SameFile(info, p.output) || isBackup(file) { // or each backup would hold all those before it
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), Size: info.Size(), ModTime: info.ModTime()}
	header.Format = tar.FormatPAX // which keeps the time whole, so that no watched file seems changed after a restore
	if strings.HasPrefix(name, statePart+"/") {
		header.Mode &= 0o700
	}
	if info.Size() > smallFile {
		return p.add(header, file)
	}
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	header.Size = int64(len(content))
	return p.add(header, bytes.NewReader(content))
}

func (p *packer) add(header *tar.Header, content io.Reader) error {
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyN(p.archive, content, header.Size)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read: try again", header.Name)
	}
	return err
}
