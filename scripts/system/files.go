package system

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// fileCall is the argument of a host call "fs.OPERATION", and also what the gate is shown.
type fileCall struct {
	Path string `json:"path,omitempty"`
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Content is the text that the file will hold, or that is appended. It is absent for bytes that are not text.
	Content *string `json:"content,omitempty"`
	// Operation tells the owner what a script does when that is not what the tool's name says.
	Operation string      `json:"operation,omitempty"`
	Recursive bool        `json:"recursive,omitempty"`
	Mode      fs.FileMode `json:"mode,omitempty"`
	// Times are those of access and of change, in milliseconds.
	Times [2]int64 `json:"times,omitzero"`

	data []byte
}

// file answers a host call "fs.OPERATION" with [{path…}, base64]. The answer is JSON, but for a read, which
// yields the bytes themselves. An error's text starts with Node's code for it.
func (h *Host) file(ctx context.Context, name string, args []byte) ([]byte, error) {
	switch name {
	case "cwd":
		return json.Marshal(h.Folder)
	case "tmpdir":
		return json.Marshal(h.scratchFolder())
	case "homedir":
		return json.Marshal(config.ExpandHome("~"))
	}
	op, known := findOperation(name)
	var call fileCall
	if err := json.Unmarshal(args, &[]any{&call, &call.data}); err != nil || !known {
		return nil, fmt.Errorf("EINVAL: fs.%s is not a valid call", name)
	}
	call.Content, call.Operation = nil, ""
	paths := []*string{&call.Path}
	if name == "rename" {
		paths = []*string{&call.From, &call.To}
	}
	for _, path := range paths {
		if !filepath.IsAbs(*path) {
			*path = filepath.Join(h.Folder, *path)
		}
	}
	files, private := h.Files, true
	if op.access == guard.Read && h.Packages != nil {
		if packages, own := h.Packages.holding(call.Path); packages != nil {
			files, private = packages, own
		}
	}
	text, err := op.do(files, call)
	if beyondGrants(err) || errors.Is(err, guard.ErrSecret) {
		text, err = h.asFileServer(ctx, name, op, call, paths, err)
		private = true
	}
	if private {
		tools.CallerOf(ctx).Taint.MarkPrivate() // an error tells of the files too
	}
	if err != nil {
		return nil, h.nodeError(err, op, *paths[len(paths)-1])
	}
	return []byte(text), nil
}

// ChangesFiles reports whether a host call is one of fs that writes.
func ChangesFiles(call string) bool {
	name, isFile := strings.CutPrefix(call, "fs.")
	op, known := findOperation(name)
	return isFile && known && op.access != guard.Read
}

// scratchFolder is os.tmpdir(): the system's if a script may write there, else a folder where it may.
func (h *Host) scratchFolder() string {
	for _, folder := range append([]string{os.TempDir()}, h.Files.Roots()...) {
		if _, err := h.Files.Locate(filepath.Join(folder, "any"), guard.Write); err == nil {
			return folder
		}
	}
	return h.Folder
}

func beyondGrants(err error) bool {
	return errors.Is(err, guard.ErrOutside) || errors.Is(err, guard.ErrReadOnly) || errors.Is(err, guard.ErrGuarded)
}

func (h *Host) asFileServer(ctx context.Context, name string, op operation, call fileCall, paths []*string, refusal error) (string, error) {
	for _, server := range h.FileServers {
		if err := reaches(server.Files, op.access, paths); beyondGrants(err) {
			continue
		} else if errors.Is(err, guard.ErrHidden) {
			return "", err
		}
		call.describe(name)
		text, err := actAs(ctx, h.Hub, server.Name+"."+op.tool, call, func(ctx context.Context, judged fileCall, changed bool) (tools.Result, error) {
			if judged.data = call.data; changed && judged.Content != nil {
				judged.data = []byte(*judged.Content)
			}
			files := server.Files
			if tools.OwnerApproved(ctx) {
				files = files.Approved()
			}
			text, err := op.do(files, judged)
			return tools.Result{Text: text}, err
		})
		if errors.Is(err, errAnsweredEarlier) && op.access != guard.Read {
			err = nil // the change was made
		}
		return text, err
	}
	if !errors.Is(refusal, guard.ErrSecret) {
		return h.inSkill(ctx, op, call, refusal)
	}
	return h.withSecret(ctx, op, call, paths)
}

// withSecret asks for a secret that the script's own grants hold, and no file server does.
func (h *Host) withSecret(ctx context.Context, op operation, call fileCall, paths []*string) (string, error) {
	var places []string
	for _, path := range paths {
		place, err := h.Files.Locate(*path, op.access)
		if err != nil {
			return "", err
		}
		if place.Guarded || op.tool == "delete_file" && guard.HoldsRepository(place.Path) {
			return "", guard.ErrGuarded
		}
		places = append(places, place.Path)
	}
	confirm := h.Confirm
	if confirm == nil {
		confirm = tools.Confirm
	}
	if err := confirm(ctx, i18n.Format("%s (%s)", guard.SecretReason(strings.Join(places, " or ")), op.tool)); err != nil {
		return "", err
	}
	return op.do(h.Files.Approved(), call)
}

func reaches(files *guard.Files, access guard.Access, paths []*string) error {
	for _, path := range paths {
		if _, err := files.Locate(*path, access); err != nil {
			return err
		}
	}
	return nil
}

// describe fills in what the gate is shown. A call that is approved late is run by the tool itself,
// which takes the operation "append" too.
func (c *fileCall) describe(operation string) {
	writes := operation == "write" || operation == "create" || operation == "append"
	if operation == "append" || operation == "mkdir" || operation == "chmod" || operation == "utimes" {
		c.Operation = operation
	}
	if writes && utf8.Valid(c.data) {
		c.Content = new(string(c.data))
	} else if writes {
		c.Operation = fmt.Sprintf("%s %d bytes that are not text", operation, len(c.data))
	}
}

func (h *Host) nodeError(err error, op operation, path string) error {
	for _, known := range []struct {
		err  error
		text string
	}{
		{syscall.ENOTEMPTY, "ENOTEMPTY: directory not empty"},
		{syscall.ENOTDIR, "ENOTDIR: not a directory"},
		{syscall.EISDIR, "EISDIR: illegal operation on a directory"},
		{syscall.EXDEV, "EXDEV: cross-device link not permitted"},
		{syscall.ENOSPC, "ENOSPC: no space left on device"},
		{syscall.EINVAL, "EINVAL: invalid argument"},
		{fs.ErrNotExist, "ENOENT: no such file or directory"},
		{fs.ErrExist, "EEXIST: file already exists"},
		{guard.ErrTooLarge, fmt.Sprintf("EFBIG: a script may read files of %d MiB at most", maxFile>>20)},
	} {
		if errors.Is(err, known.err) {
			return errors.New(known.text)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if !beyondGrants(err) {
		return fmt.Errorf("EACCES: %w", err)
	}
	roots, flag := h.Files.Roots(), "--write"
	for _, server := range h.FileServers {
		roots = append(roots, server.Files.Roots()...)
	}
	if op.access == guard.Read {
		flag = "--read"
	}
	if h.Remedy != nil {
		return fmt.Errorf("EACCES: %w; %s", err, h.Remedy(strings.TrimPrefix(flag, "--"), path))
	}
	return fmt.Errorf("EACCES: %w (scripts reach [%s]; the owner can add %s=DIR to the nodejs server)", err, strings.Join(roots, ", "), flag)
}
