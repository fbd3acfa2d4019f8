package filesystem

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

const (
	secrets = "files that may hold secrets (read_file asks the owner)"
	// mostNames is how many files are named for one cause.
	mostNames = 10
	// unreadRoom is kept free on a page of results, to name the files that could not be read.
	unreadRoom = 2 << 10
)

// skipped is what a search left out. It is safe for concurrent use.
type skipped struct {
	mu sync.Mutex
	// kinds and excluded are left out by design, and worth telling only if nothing is found.
	kinds    []string
	excluded names
	// unread has, by cause, the files that should have been searched.
	unread map[string]names
}

// names counts files, and keeps the first few in the order of the alphabet.
type names struct {
	first []string
	count int
}

func (n names) with(name string) names {
	at, _ := slices.BinarySearch(n.first, name)
	first := slices.Insert(n.first, at, name)
	return names{first[:min(len(first), mostNames)], n.count + 1}
}

func (n names) String() string {
	if more := n.count - len(n.first); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(n.first, ", "), more)
	}
	return strings.Join(n.first, ", ")
}

// unreadDocument is why a document, or a part of it, could not be searched.
type unreadDocument struct{ error }

func (s *skipped) passOver(kind string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.kinds, kind) {
		s.kinds = append(s.kinds, kind)
	}
}

func (s *skipped) exclude(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.excluded = s.excluded.with(name)
}

// note takes the outcome of searching one file. Those that the guard keeps from the caller stay unnamed.
func (s *skipped) note(name string, err error, named charset) {
	var cause string
	switch document, isDocument := errors.AsType[unreadDocument](err); {
	case errors.Is(err, errBinary):
		s.passOver("binary files")
	case errors.Is(err, guard.ErrSecret):
		s.passOver(secrets)
	case errors.Is(err, errUndecoded):
		cause = fmt.Sprintf("it is not valid %s, so only ASCII could be found; %s", cmp.Or(named.name, "UTF-8"), nameOne)
	case isDocument:
		cause = document.Error()
	case errors.Is(err, syscall.EACCES):
		cause = "the system does not permit it"
	}
	if cause == "" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unread == nil {
		s.unread = map[string]names{}
	}
	s.unread[cause] = s.unread[cause].with(name)
}

// describeKinds returns a sentence with a space before it, or nothing. Call it and describeUnread after the search.
func (s *skipped) describeKinds() string {
	kinds := slices.Sorted(slices.Values(s.kinds))
	if s.excluded.count > 0 {
		kinds = append(kinds, tools.Clip(fmt.Sprintf("what .gitignore excludes (give it as path): %v", s.excluded), unreadRoom))
	}
	if len(kinds) == 0 {
		return ""
	}
	return fmt.Sprintf(" Not searched: %s.", strings.Join(kinds, ", "))
}

// describeUnread returns a line for each cause, as far as they fit in unreadRoom.
func (s *skipped) describeUnread() (lines []string) {
	room := unreadRoom
	for _, cause := range slices.Sorted(maps.Keys(s.unread)) {
		line := fmt.Sprintf("[Not fully read: %s: %s.]", tools.Clip(s.unread[cause].String(), unreadRoom/4), cause)
		if room -= len(line) + 1; room < 0 {
			return append(lines, "[More files were not fully read.]")
		}
		lines = append(lines, line)
	}
	return lines
}
