package system

import (
	"encoding/json"
	"io/fs"
	"os"
	"syscall"
	"time"

	"mcp-agent/runtime/sandbox/guard"
)

// maxFile is the most that one read returns.
const maxFile = 64 << 20

// operation is something that fs can do, and the filesystem tool that it counts as.
type operation struct {
	tool   string
	access guard.Access
	// do returns a file's content, or else JSON or nothing.
	do func(*guard.Files, fileCall) (string, error)
}

func findOperation(name string) (operation, bool) {
	change := func(tool string, access guard.Access, do func(*guard.Files, fileCall) error) (operation, bool) {
		return operation{tool, access, func(f *guard.Files, c fileCall) (string, error) { return "", do(f, c) }}, true
	}
	switch name {
	case "read":
		return operation{"read_file", guard.Read, read}, true
	case "list":
		return operation{"list_directory", guard.Read, list}, true
	case "stat":
		return operation{"list_directory", guard.Read, statWith((*guard.Files).Stat)}, true
	case "lstat":
		return operation{"list_directory", guard.Read, statWith((*guard.Files).Lstat)}, true
	case "realpath":
		return operation{"list_directory", guard.Read, realPath}, true
	case "write":
		return change("write_file", guard.Write, func(f *guard.Files, c fileCall) error { return f.WriteFile(c.Path, c.data) })
	case "append":
		return change("write_file", guard.Write, writeWith(os.O_APPEND))
	case "create":
		return change("write_file", guard.Write, writeWith(os.O_EXCL))
	case "mkdir":
		return change("write_file", guard.Write, makeFolder)
	case "chmod":
		return change("write_file", guard.Write, func(f *guard.Files, c fileCall) error { return f.Chmod(c.Path, c.Mode.Perm()) })
	case "utimes":
		return change("write_file", guard.Write, func(f *guard.Files, c fileCall) error {
			return f.Chtimes(c.Path, time.UnixMilli(c.Times[0]), time.UnixMilli(c.Times[1]))
		})
	case "rename":
		return change("move_file", guard.Unlink, func(f *guard.Files, c fileCall) error { return f.Rename(c.From, c.To) })
	case "remove":
		return change("delete_file", guard.Unlink, remove)
	}
	return operation{}, false
}

func asJSON(value any) (string, error) {
	data, err := json.Marshal(value)
	return string(data), err
}

func read(files *guard.Files, call fileCall) (string, error) {
	data, err := files.ReadFile(call.Path, maxFile)
	if err != nil {
		if info, statErr := files.Stat(call.Path); statErr == nil && info.IsDir() {
			err = syscall.EISDIR
		}
	}
	return string(data), err
}

// unixType is the type bits of st_mode.
func unixType(mode fs.FileMode) uint32 {
	switch mode.Type() {
	case 0:
		return 0o100000
	case fs.ModeDir:
		return 0o40000
	case fs.ModeSymlink:
		return 0o120000
	}
	return 0
}

func list(files *guard.Files, call fileCall) (string, error) {
	entries, err := files.ReadDir(call.Path)
	if err != nil {
		return "", err
	}
	listed := make([][2]any, len(entries))
	for i, entry := range entries {
		listed[i] = [2]any{entry.Name(), unixType(entry.Type())}
	}
	return asJSON(listed)
}

func statWith(stat func(*guard.Files, string) (fs.FileInfo, error)) func(*guard.Files, fileCall) (string, error) {
	return func(files *guard.Files, call fileCall) (string, error) {
		info, err := stat(files, call.Path)
		if err != nil {
			return "", err
		}
		stats := systemStats(info)
		stats["mode"], stats["size"] = unixType(info.Mode())|uint32(info.Mode().Perm()), info.Size()
		stats["mtimeMs"] = float64(info.ModTime().UnixMicro()) / 1000
		return asJSON(stats)
	}
}

func realPath(files *guard.Files, call fileCall) (string, error) {
	if _, err := files.Stat(call.Path); err != nil {
		return "", err
	}
	place, err := files.Locate(call.Path, guard.Read)
	if err != nil {
		return "", err
	}
	return asJSON(place.Path)
}

func writeWith(flag int) func(*guard.Files, fileCall) error {
	return func(files *guard.Files, call fileCall) error {
		return files.WriteInPlace(call.Path, os.O_CREATE|flag, call.data)
	}
}

func makeFolder(files *guard.Files, call fileCall) error {
	if call.Recursive {
		return files.MkdirAll(call.Path)
	}
	return files.Mkdir(call.Path)
}

func remove(files *guard.Files, call fileCall) error {
	if call.Recursive {
		return files.RemoveAll(call.Path)
	}
	return files.Remove(call.Path)
}
