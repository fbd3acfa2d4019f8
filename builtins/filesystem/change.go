package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

type writeArgs struct {
	Path      userPath
	Content   string
	Encoding  string
	Operation operation
}

// operation is what a script does when it passes the gate as write_file. If that is approved late, the tool does it.
type operation string

const appending operation = "append"

func (o operation) access() guard.Access {
	if o == appending {
		return guard.Write
	}
	return guard.Replace
}

type moveArgs struct{ From, To userPath }

func (s *server) write(ctx context.Context, args writeArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	plan, err := s.planWrite(args)
	if err != nil {
		return tools.Result{}, fmt.Errorf("%s is unchanged: %w", args.Path, err)
	}
	err = s.withFolder(args.Path.String(), args.Operation.access(), func() error {
		if args.Operation == appending {
			return s.files.WriteInPlace(args.Path.String(), os.O_CREATE|os.O_APPEND, plan.data)
		}
		return s.files.WriteFile(args.Path.String(), plan.data)
	})
	return tools.Textf("Wrote %d bytes to %s.", len(plan.data), args.Path), err
}

// withFolder runs create, making the folders above name if it needs them.
func (s *server) withFolder(name string, access guard.Access, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	place, err := s.files.Locate(name, access)
	if err != nil {
		return err
	}
	if err := s.files.MkdirAll(filepath.Dir(place.Path)); err != nil {
		return err
	}
	return create()
}

func (s *server) move(ctx context.Context, args moveArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	from, to := args.From.String(), args.To.String()
	source, err := s.files.Lstat(from)
	if err != nil {
		return tools.Result{}, err
	}
	if target, err := s.files.Lstat(to); err == nil {
		onlyCase := os.SameFile(source, target) && strings.EqualFold(s.files.Abs(from), s.files.Abs(to))
		if !onlyCase {
			return tools.Result{}, fmt.Errorf("%s exists: give the whole new path, or delete what is there first", to)
		}
	}
	err = s.withFolder(to, guard.Unlink, func() error { return s.files.Rename(from, to) })
	if errors.Is(err, syscall.EXDEV) {
		err = s.moveAcrossDisks(from, to, source)
	}
	return tools.Textf("Moved %s to %s.", from, to), err
}

func (s *server) moveAcrossDisks(from, to string, info fs.FileInfo) error {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is on another disk, to which only files can be moved: move them one by one", to)
	}
	source, _, err := s.files.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := s.files.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err = errors.Join(err, target.Sync(), target.Close()); err != nil {
		return errors.Join(err, s.files.Remove(to))
	}
	_ = s.files.Chtimes(to, info.ModTime(), info.ModTime()) // not every disk can
	return s.files.Remove(from)
}

func (s *server) remove(ctx context.Context, args pathArgs) (tools.Result, error) {
	s = s.forCall(ctx)
	s.changing.Lock()
	defer s.changing.Unlock()
	return tools.Textf("Deleted %s.", args.Path), s.files.Remove(args.Path.String())
}
