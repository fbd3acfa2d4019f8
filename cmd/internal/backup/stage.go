package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const stagePattern = ".mcp-agent-restore-*"

// stage is a private folder inside the one that is being restored, where files wait until all have been checked.
// Every path goes through an os.Root, so no name or link can lead a write elsewhere.
type stage struct {
	folder, staged *os.Root
	// made is set if the folder did not exist.
	made bool
	// names are the files and links, and folders the rest.
	names, folders []string
	links          map[string]string
}

func newStage(dir string) (*stage, error) {
	_, err := os.Stat(dir)
	s := &stage{made: err != nil, links: map[string]string{}}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if s.folder, err = os.OpenRoot(dir); err != nil {
		return nil, err
	}
	private, err := os.MkdirTemp(dir, stagePattern)
	if err == nil {
		s.staged, err = os.OpenRoot(private)
	}
	if err != nil {
		return nil, errors.Join(err, s.folder.Close())
	}
	return s, nil
}

// close removes what is left of the stage, and a folder that was made for nothing.
func (s *stage) close() {
	_, _ = s.staged.Close(), s.folder.Close()
	_ = os.RemoveAll(s.staged.Name())
	if s.made {
		_ = os.Remove(s.folder.Name()) // fails unless it is empty
	}
}

func (s *stage) add(name string, header *tar.Header, content io.Reader) error {
	if err := s.staged.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		s.folders = append(s.folders, name)
		return nil
	case tar.TypeSymlink:
		s.names, s.links[name] = append(s.names, name), filepath.FromSlash(header.Linkname)
		return nil
	case tar.TypeReg:
		s.names = append(s.names, name)
		file, err := s.staged.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm())
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Sync(), file.Close(), s.staged.Chtimes(name, header.ModTime, header.ModTime))
	}
	return fmt.Errorf("its entry %q is no file, folder or link", header.Name)
}

// makeLinks comes after the files, so that none is written through a link. A target must be in its shortest form: with
// ".." only at its start, it cannot climb out by way of another link.
func (s *stage) makeLinks() error {
	for name, target := range s.links {
		if target != filepath.Clean(target) || filepath.IsAbs(target) || os.IsPathSeparator(target[0]) || !filepath.IsLocal(filepath.Join(filepath.Dir(name), target)) {
			return errLeadsOut(name)
		}
		if err := s.staged.Symlink(target, name); err != nil {
			return err
		}
	}
	return nil
}

// conflicts returns the files that install would replace. It fails if one could not be, or lies beyond a link that leads out.
func (s *stage) conflicts() (existing []string, err error) {
	for _, name := range s.folders {
		if info, err := s.folder.Lstat(name); err == nil && !info.IsDir() {
			return nil, s.errInTheWay(name)
		}
	}
	for _, name := range s.names {
		switch info, err := s.folder.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil || info.IsDir():
			return nil, s.errInTheWay(name)
		default:
			existing = append(existing, filepath.Join(s.folder.Name(), name))
		}
	}
	return existing, nil
}

func (s *stage) errInTheWay(name string) error {
	return fmt.Errorf("nothing was restored, since a file, folder or link of another kind is in the way of %s: move it, or choose an empty folder",
		filepath.Join(s.folder.Name(), name))
}

func (s *stage) install() error {
	for _, name := range s.folders {
		if err := s.folder.MkdirAll(name, 0o700); err != nil {
			return err
		}
	}
	for _, name := range s.names {
		if err := s.folder.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := s.folder.Rename(filepath.Join(filepath.Base(s.staged.Name()), name), name); err != nil {
			return err
		}
	}
	syncFolder(s.folder.Name())
	return nil
}
