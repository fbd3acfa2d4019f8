package engine

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero/experimental/sys"
	stat "github.com/tetratelabs/wazero/sys"
)

// files is the file system that a guest sees. Every operation is the parent's to grant and to do.
type files struct {
	sys.UnimplementedFS
	ask func(FileRequest) FileAnswer
	// open has the open files and folders, by their real paths.
	open map[string]*inode
}

func (f *files) OpenFile(name string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	name = path.Clean(name)
	if flag&(sys.O_EXCL|sys.O_NOFOLLOW) != 0 {
		switch entry := f.lookUp(FileLstat, name); {
		case entry.Errno != 0 && entry.Errno != sys.ENOENT:
			return nil, entry.Errno
		case entry.isLink() && flag&sys.O_EXCL != 0:
			return nil, sys.EEXIST
		case entry.isLink():
			return nil, sys.ELOOP
		}
	}
	writes := flag&(sys.O_WRONLY|sys.O_RDWR|sys.O_CREAT|sys.O_TRUNC) != 0
	var found FileAnswer
	if writes {
		// A repeated run gets the recorded answer, though the first run may since have moved the file.
		found = f.ask(FileRequest{Op: FileOpen, Path: name, Flag: flag})
	}
	if found.Errno == 0 && found.Path == "" {
		found = f.lookUp(FileStat, name)
	}
	if found.Errno != 0 {
		return nil, found.Errno
	}
	node := f.acquire(found)
	if found.Info.Mode.IsDir() {
		return &folder{inode: node}, 0
	}
	if flag&sys.O_TRUNC != 0 {
		_ = node.truncate(0) // to nothing, it cannot fail
	}
	return &file{inode: node, writable: writes, appends: flag&sys.O_APPEND != 0}, 0
}

// acquire returns the inode for a new handle.
func (f *files) acquire(found FileAnswer) *inode {
	node := f.open[found.Path]
	if node == nil {
		node = &inode{files: f, path: found.Path}
		f.open[node.path] = node
	}
	if !node.unsaved() {
		node.dropCache()
		node.info = found.Info
	}
	node.handles++
	return node
}

// lookUp does FileStat or FileLstat. The size includes the guest's unsaved writes.
func (f *files) lookUp(op FileOp, name string) FileAnswer {
	if name = path.Clean(name); name == "." {
		return FileAnswer{Path: name, Info: FileInfo{Mode: fs.ModeDir | 0o555}} // every guest looks, granted or not
	}
	answer := f.ask(FileRequest{Op: op, Path: name})
	if node := f.open[answer.Path]; node != nil && node.unsaved() {
		answer.Info.Size = node.info.Size
	}
	return answer
}

func (a FileAnswer) isLink() bool { return a.Info.Mode&fs.ModeSymlink != 0 }

func (f *files) Stat(name string) (stat.Stat_t, sys.Errno) {
	found := f.lookUp(FileStat, name)
	return statOf(found.Path, found.Info), found.Errno
}

func (f *files) Lstat(name string) (stat.Stat_t, sys.Errno) {
	entry := f.lookUp(FileLstat, name)
	return statOf(entry.Path, entry.Info), entry.Errno
}

func (f *files) Readlink(name string) (string, sys.Errno) {
	answer := f.ask(FileRequest{Op: FileReadlink, Path: path.Clean(name)})
	return string(answer.Data), answer.Errno
}

func (f *files) Mkdir(name string, _ fs.FileMode) sys.Errno {
	if f.lookUp(FileLstat, name).isLink() {
		return sys.EEXIST // the parent would make its target
	}
	return f.ask(FileRequest{Op: FileMkdir, Path: path.Clean(name)}).Errno
}

func (f *files) Rename(from, to string) sys.Errno {
	source, target := f.lookUp(FileLstat, from).Path, f.lookUp(FileLstat, to).Path
	moved := f.openUnder(source)
	for _, node := range moved {
		// A guest that writes a file and then moves it into place must not leave an empty one there if it is killed.
		if errno := node.save(); errno != 0 {
			return errno
		}
	}
	request := FileRequest{Op: FileRename, Path: path.Clean(from), To: path.Clean(to)}
	if source == target {
		return f.ask(request).Errno
	}
	if errno := f.displace(target, request); errno != 0 {
		return errno
	}
	for _, node := range moved {
		delete(f.open, node.path)
		node.path = target + strings.TrimPrefix(node.path, source)
		f.open[node.path] = node
	}
	return 0
}

func (f *files) Unlink(name string) sys.Errno { return f.remove(name, false) }

func (f *files) Rmdir(name string) sys.Errno { return f.remove(name, true) }

func (f *files) remove(name string, isFolder bool) sys.Errno {
	entry := f.lookUp(FileLstat, name)
	switch {
	case entry.Errno == 0 && entry.Info.Mode.IsDir() && !isFolder:
		return sys.EISDIR
	case entry.Errno == 0 && !entry.Info.Mode.IsDir() && isFolder:
		return sys.ENOTDIR
	}
	return f.displace(entry.Path, FileRequest{Op: FileRemove, Path: path.Clean(name)})
}

// displace makes a request that removes or replaces what is at a real path. Handles on that keep its content.
func (f *files) displace(realPath string, request FileRequest) sys.Errno {
	node := f.open[realPath]
	if node == nil {
		return f.ask(request).Errno
	}
	wasWhole := node.whole
	if node.info.Mode.IsRegular() && node.info.Size <= MaxMessage {
		_ = node.holdWhole() // after a failure, reading it fails too
	}
	errno := f.ask(request).Errno
	if errno == 0 {
		node.detach()
	} else if !wasWhole {
		node.dropCache()
	}
	return errno
}

// openUnder lists what is open at or below a real path. The order is fixed, so that a repeated run saves in the same one.
func (f *files) openUnder(dir string) (nodes []*inode) {
	for _, name := range slices.Sorted(maps.Keys(f.open)) {
		if dir != "" && strings.HasPrefix(name+"/", dir+"/") {
			nodes = append(nodes, f.open[name])
		}
	}
	return nodes
}

// flush saves the files that the guest left open at the end of a call.
func (f *files) flush() error {
	for _, name := range slices.Sorted(maps.Keys(f.open)) {
		if errno := f.open[name].save(); errno != 0 {
			return fmt.Errorf("saving %s: %w", name, errno)
		}
		f.open[name].dropCache()
	}
	return nil
}

// abandon keeps the open files from being saved.
func (f *files) abandon() {
	for _, node := range f.open {
		node.detach()
	}
}

func statOf(realPath string, info FileInfo) stat.Stat_t {
	return stat.Stat_t{
		Ino: inodeNumber(realPath), Mode: info.Mode, Nlink: 1, Size: info.Size,
		Atim: info.Modified, Mtim: info.Modified, Ctim: info.Modified,
	}
}

// inodeNumber goes by the path, because the disk's own number changes each time that a file is saved.
func inodeNumber(realPath string) stat.Inode {
	hash := fnv.New64a()
	hash.Write([]byte(realPath))
	return hash.Sum64()
}
