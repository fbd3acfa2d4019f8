package skill

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxFolders bounds a search, which every turn makes, when a link leads into a large tree.
const maxFolders = 20_000

// collections are the hidden folders in which published sets keep their skills. Any other hides what it holds.
var collections = []string{".agents", ".claude", ".curated", ".experimental", ".system"}

// found is a skill's main file.
type found struct {
	dir, category string
	info          fs.FileInfo
}

// place is a folder to search: as it is named, without links, and relative to its root.
type place struct{ dir, real, relative string }

// search finds the skills at any depth. It enters each folder once, however many links lead to it.
type search struct {
	visited map[string]bool
	// links are followed last, so that a skill is known by its own folder.
	links []place
	found []found
}

// discover returns the skills under roots, in their order, and whether there were too many folders to search all.
func discover(roots []string) (skills []found, cut bool) {
	s := &search{visited: map[string]bool{}}
	for _, root := range roots {
		realRoot, err := filepath.EvalSymlinks(root)
		if err != nil {
			continue
		}
		first := len(s.found)
		for s.enter(place{root, realRoot, "."}); len(s.links) > 0; {
			link := s.links[0]
			s.links = s.links[1:]
			if link.real, err = filepath.EvalSymlinks(link.dir); err == nil && !holds(link.real, realRoot) {
				s.enter(link)
			}
		}
		slices.SortStableFunc(s.found[first:], func(a, b found) int { return strings.Compare(a.dir, b.dir) })
	}
	return s.found, len(s.visited) >= maxFolders
}

func holds(outer, inner string) bool {
	relative, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(relative)
}

func (s *search) enter(p place) {
	if s.visited[p.real] || len(s.visited) >= maxFolders {
		return
	}
	s.visited[p.real] = true
	entries, _ := os.ReadDir(p.dir) // what cannot be read, or is a file, has no skills
	isMain := func(entry fs.DirEntry) bool { return !entry.IsDir() && strings.EqualFold(entry.Name(), "SKILL.md") }
	if i := slices.IndexFunc(entries, isMain); i >= 0 {
		if info, err := os.Stat(filepath.Join(p.dir, entries[i].Name())); err == nil {
			category := strings.TrimPrefix(path.Dir(p.relative), ".")
			s.found = append(s.found, found{p.dir, cmp.Or(category, defaultCategory), info})
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.Type().IsRegular() || passedOver(name) && !slices.Contains(collections, name) {
			continue
		}
		inner := place{filepath.Join(p.dir, name), filepath.Join(p.real, name), path.Join(p.relative, name)}
		if entry.IsDir() {
			s.enter(inner)
		} else {
			s.links = append(s.links, inner)
		}
	}
}

func passedOver(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == "__MACOSX" || name == "__pycache__"
}
