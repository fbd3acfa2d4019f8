package engine

import (
	"fmt"
	"hash/fnv"
	"io/fs"
	"path"
	"slices"

	"github.com/tetratelabs/wazero/experimental/sys"
	stat "github.com/tetratelabs/wazero/sys"
)

// files is the file system that a guest sees. Every operation is the parent's to grant and to do.
type files struct {
	sys.UnimplementedFS
	ask func(FileRequest) FileAnswer
	// writing lists the files that are open for writing.
	writing []*file
}

func (f *files) OpenFile(name string, flag sys.Oflag, _ fs.FileMode) (sys.File, sys.Errno) {
	name = path.Clean(name)
	writes := flag&(sys.O_WRONLY|sys.O_RDWR|sys.O_CREAT|sys.O_TRUNC) != 0
	if writes {
		if errno := f.do(FileRequest{Op: FileOpen, Path: name, Flag: flag}).Errno; errno != 0 {
			return nil, errno
		}
	}
	info, errno := f.Stat(name)
	if errno != 0 {
		return nil, errno
	}
	if info.Mode.IsDir() {
		return &folder{files: f, name: name, info: info}, 0
	}
	opened := &file{files: f, name: name, info: info, writable: writes, appends: flag&sys.O_APPEND != 0}
	if flag&sys.O_TRUNC != 0 {
		opened.info.Size, opened.whole, opened.changed = 0, true, true
	}
	if writes {
		f.writing = append(f.writing, opened)
	}
	return opened, 0
}

func (f *files) Stat(name string) (stat.Stat_t, sys.Errno) {
	if name = path.Clean(name); name == "." {
		return statOf(name, FileInfo{Mode: fs.ModeDir | 0o555}), 0 // every guest looks, granted or not
	}
	answer := f.do(FileRequest{Op: FileStat, Path: name})
	return statOf(name, answer.Info), answer.Errno
}

// Lstat and Readlink show no links: the parent follows those that stay within a grant.
func (f *files) Lstat(name string) (stat.Stat_t, sys.Errno) { return f.Stat(name) }

func (*files) Readlink(string) (string, sys.Errno) { return "", sys.EINVAL }

func (f *files) Mkdir(name string, _ fs.FileMode) sys.Errno {
	return f.do(FileRequest{Op: FileMkdir, Path: path.Clean(name)}).Errno
}

func (f *files) Rename(from, to string) sys.Errno {
	from, to = path.Clean(from), path.Clean(to)
	errno := f.do(FileRequest{Op: FileRename, Path: from, To: to}).Errno
	for _, open := range f.writing {
		if errno == 0 && open.name == from {
			open.name = to
		}
	}
	return errno
}

func (f *files) Unlink(name string) sys.Errno { return f.remove(path.Clean(name), false) }

func (f *files) Rmdir(name string) sys.Errno { return f.remove(path.Clean(name), true) }

func (f *files) remove(name string, isFolder bool) sys.Errno {
	switch info, errno := f.Stat(name); {
	case errno == 0 && info.Mode.IsDir() && !isFolder:
		return sys.EISDIR
	case errno == 0 && !info.Mode.IsDir() && isFolder:
		return sys.ENOTDIR
	}
	errno := f.do(FileRequest{Op: FileRemove, Path: name}).Errno
	if errno == 0 {
		f.writing = slices.DeleteFunc(f.writing, func(open *file) bool { return open.name == name })
	}
	return errno
}

// do first saves what was written to the path, so that the guest sees its own writes.
func (f *files) do(request FileRequest) FileAnswer {
	for _, open := range f.writing {
		if open.name != request.Path {
			continue
		}
		if errno := open.Sync(); errno != 0 {
			return FileAnswer{Errno: errno}
		}
	}
	return f.ask(request)
}

// flush saves the files that the guest left open.
func (f *files) flush() error {
	for _, open := range f.writing {
		if errno := open.Sync(); errno != 0 {
			return fmt.Errorf("saving /%s: %w", open.name, errno)
		}
	}
	return nil
}

// abandon keeps the open files from being saved.
func (f *files) abandon() { f.writing = nil }

func statOf(name string, info FileInfo) stat.Stat_t {
	inode := fnv.New64a()
	inode.Write([]byte(name))
	return stat.Stat_t{
		Ino: inode.Sum64(), Mode: info.Mode, Nlink: 1, Size: info.Size,
		Atim: info.Modified, Mtim: info.Modified, Ctim: info.Modified,
	}
}

// folder is an open folder.
type folder struct {
	sys.DirFile
	files  *files
	name   string
	info   stat.Stat_t
	listed bool
	unread []sys.Dirent
}

func (d *folder) Readdir(count int) ([]sys.Dirent, sys.Errno) {
	if !d.listed {
		answer := d.files.ask(FileRequest{Op: FileList, Path: d.name})
		if answer.Errno != 0 {
			return nil, answer.Errno
		}
		for _, entry := range answer.Entries {
			inode := statOf(path.Join(d.name, entry.Name), entry).Ino
			d.unread = append(d.unread, sys.Dirent{Ino: inode, Name: entry.Name, Type: entry.Mode.Type()})
		}
		d.listed = true
	}
	if count <= 0 || count > len(d.unread) {
		count = len(d.unread)
	}
	entries := d.unread[:count:count]
	d.unread = d.unread[count:]
	return entries, 0
}

// Seek rewinds, which is all that WASI asks of a folder.
func (d *folder) Seek(fileOffset, int) (int64, sys.Errno) {
	d.listed, d.unread = false, nil
	return 0, 0
}

func (d *folder) Stat() (stat.Stat_t, sys.Errno) { return d.info, 0 }
func (d *folder) Ino() (stat.Inode, sys.Errno)   { return d.info.Ino, 0 }
func (*folder) Dev() (uint64, sys.Errno)         { return 0, 0 }
func (*folder) Sync() sys.Errno                  { return 0 }
func (*folder) Datasync() sys.Errno              { return 0 }
func (*folder) Utimens(int64, int64) sys.Errno   { return sys.ENOSYS }
func (*folder) Close() sys.Errno                 { return 0 }
