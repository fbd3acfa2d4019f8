package wasm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tetratelabs/wazero/experimental/sys"

	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
	"mcp-agent/wasm/engine"
)

// pieceSize is how much of a file one request reads. Guests read a few kilobytes at a time.
const pieceSize = 256 << 10

func (c *call) file(ctx context.Context, request engine.FileRequest) ([]byte, error) {
	path := c.hostPath(request.Path)
	access := guard.Write
	switch request.Op {
	case engine.FileStat, engine.FileLstat, engine.FileReadlink, engine.FileList, engine.FileRead:
		answer, err := c.readFile(c.files(), path, request)
		if errors.Is(err, guard.ErrSecret) && c.confirm(ctx, "read", guard.Read, path) {
			answer, err = c.readFile(c.files().Approved(), path, request)
		}
		answer.Errno = c.errno(err, "read", path)
		return encode(answer), nil
	case engine.FileRemove, engine.FileRename:
		access = guard.Unlink
	}
	if _, err := c.files().Locate(path, access); err != nil { // a refusal is not an act
		return encode(engine.FileAnswer{Errno: c.errno(err, "write", path)}), nil
	}
	files, paths := c.files(), []string{path}
	if request.Op == engine.FileRename {
		paths = append(paths, c.hostPath(request.To))
	}
	if slices.ContainsFunc(paths, func(path string) bool { return files.IsSecret(path, access) }) {
		if !c.confirm(ctx, "change", access, paths...) {
			return encode(engine.FileAnswer{Errno: sys.EACCES}), nil
		}
		files = files.Approved()
	}
	return c.recorded(string(request.Op), fileURL(path), request, true, func() ([]byte, error) {
		var answer engine.FileAnswer
		err := c.changeFile(files, path, request)
		if err == nil && request.Op == engine.FileOpen {
			answer, err = c.stat(path, guard.Read)
		}
		answer.Errno = c.errno(err, "write", path)
		return encode(answer), nil
	})
}

// confirm asks the owner whether the plugin may reach a secret, once in a call. No answer opens a guarded path.
func (c *call) confirm(ctx context.Context, verb string, access guard.Access, paths ...string) bool {
	var places []string
	for _, path := range paths {
		place, err := c.files().Locate(path, access)
		if err != nil || place.Guarded {
			c.refusal = fmt.Sprintf("It may not %s %s, which is protected or outside its grants.", verb, path)
			return false
		}
		places = append(places, place.Path)
	}
	secret := guard.SecretReason(strings.Join(places, " or "))
	reason := i18n.Format("%s, and the plugin %s wants to change it", secret, c.name)
	if access == guard.Read {
		reason = i18n.Format("%s, and the plugin %s wants to read it", secret, c.name)
	}
	err := c.askOnce(ctx, reason)
	if err != nil {
		c.refusal = fmt.Sprintf("%v. To let it %s the file unasked, add that to readable under [approval].", err, verb)
	}
	return err == nil
}

// askOnce returns nil for the owner's yes.
func (c *call) askOnce(ctx context.Context, reason i18n.Phrase) error {
	key := reason.In(i18n.English)
	err, asked := c.secrets[key]
	if !asked {
		caller := tools.CallerOf(ctx)
		caller.Author = tools.Untrusted // the owner's call of a plugin does not vouch for what the plugin does
		_, err = c.offTheClock(ctx, func() ([]byte, error) { return nil, tools.Confirm(tools.WithCaller(ctx, caller), reason) })
		if c.secrets == nil {
			c.secrets = map[string]error{}
		}
		c.secrets[key] = err
	}
	return err
}

// hostPath reads a guest's path as absolute if that is granted, and else as relative to the agent folder.
// WASI has no working folder, so the guest's own library has made the two alike.
func (c *call) hostPath(name string) string {
	absolute := filepath.FromSlash(name)
	if !filepath.IsAbs(absolute) {
		absolute = string(filepath.Separator) + absolute
	}
	relative := filepath.Join(c.folder.agentDir, name)
	if name != "." && filepath.IsAbs(absolute) && c.granted(absolute) {
		return absolute
	}
	if c.granted(relative) {
		return relative
	}
	// Both will be refused. Name the likelier one, going by its first folder.
	first, _, _ := strings.Cut(name, "/")
	if _, err := os.Lstat(filepath.Join(c.folder.agentDir, first)); err == nil || first == name || !filepath.IsAbs(absolute) {
		return relative
	}
	return absolute
}

// granted reports whether a grant holds the entry at a path, or what it links to.
func (c *call) granted(path string) bool {
	return !c.outside(path, guard.Read) || !c.outside(path, guard.Inspect)
}

func (c *call) outside(path string, access guard.Access) bool {
	_, err := c.files().Locate(path, access)
	return errors.Is(err, guard.ErrOutside)
}

// isLinkedGrant reports whether the config grants this very path, and it is a link that lies outside the grants.
// To the guest that is the folder itself, as a mount point would be.
func (c *call) isLinkedGrant(path string) bool {
	return (slices.Contains(c.settings.Write, path) || slices.Contains(c.settings.Read, path)) && c.outside(path, guard.Inspect)
}

func (c *call) readFile(files *guard.Files, path string, request engine.FileRequest) (answer engine.FileAnswer, err error) {
	switch request.Op {
	case engine.FileStat:
		return c.stat(path, guard.Read)
	case engine.FileLstat:
		if c.isLinkedGrant(path) {
			return c.stat(path, guard.Read)
		}
		return c.stat(path, guard.Inspect)
	case engine.FileReadlink:
		if c.isLinkedGrant(path) {
			return answer, syscall.EINVAL
		}
		target, err := files.Readlink(path)
		return engine.FileAnswer{Data: []byte(filepath.ToSlash(target))}, err
	case engine.FileList:
		entries, err := files.ReadDir(path)
		for _, entry := range entries {
			answer.Entries = append(answer.Entries, engine.FileInfo{Name: entry.Name(), Mode: entry.Type()})
		}
		return answer, err
	}
	file, _, err := files.Open(path)
	if err != nil {
		return answer, err
	}
	defer func() { _ = file.Close() }()
	answer.Data, err = io.ReadAll(io.NewSectionReader(file, request.Offset, pieceSize))
	return answer, err
}

// stat describes what a path leads to with guard.Read, and the entry itself with guard.Inspect.
func (c *call) stat(path string, access guard.Access) (answer engine.FileAnswer, err error) {
	place, err := c.files().Locate(path, access)
	if err != nil {
		return answer, err
	}
	answer.Path = filepath.ToSlash(place.Path)
	var info fs.FileInfo
	if access == guard.Inspect {
		info, err = c.files().Lstat(path)
	} else {
		var file *os.File
		if file, info, err = c.files().Approved().Open(path); err == nil { // the guest's open relies on this check; its reads ask
			_ = file.Close()
		}
	}
	if err == nil {
		answer.Info = engine.FileInfo{Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
	}
	return answer, err
}

func (c *call) changeFile(files *guard.Files, path string, request engine.FileRequest) error {
	flag := 0
	switch request.Op {
	case engine.FileWrite:
		return files.WriteFile(path, request.Data)
	case engine.FileMkdir:
		return files.Mkdir(path)
	case engine.FileRemove:
		return files.Remove(path)
	case engine.FileRename:
		return files.Rename(path, c.hostPath(request.To))
	case engine.FileAppend:
		flag |= os.O_APPEND
	}
	if request.Flag&sys.O_CREAT != 0 {
		flag |= os.O_CREATE
	}
	if request.Flag&sys.O_EXCL != 0 {
		flag |= os.O_EXCL
	}
	return files.WriteInPlace(path, flag, request.Data)
}

// errno is all that WASI can tell the guest. The reason for a refusal is kept for the call's error.
func (c *call) errno(err error, grant, path string) sys.Errno {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, guard.ErrOutside), errors.Is(err, guard.ErrReadOnly):
		c.refusal = fmt.Sprintf("It was refused %s access to %s; %s.", grant, path, c.needs(grant, filepath.Dir(path)))
	case errors.Is(err, guard.ErrHidden), errors.Is(err, guard.ErrGuarded):
		c.refusal = fmt.Sprintf("It was refused %s access to %s, which is protected: no grant opens it.", grant, path)
	case !errors.Is(err, fs.ErrPermission):
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause
		}
		return sys.UnwrapOSError(err)
	}
	return sys.EACCES
}

// roots answers hyper-mcp's list_roots with the granted folders.
func (c *call) roots() []byte {
	roots := []map[string]string{}
	for _, path := range slices.Concat(c.settings.Write, c.settings.Read) {
		roots = append(roots, map[string]string{"uri": fileURL(path)})
	}
	return encode(map[string]any{"roots": roots})
}

func fileURL(path string) string {
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}
