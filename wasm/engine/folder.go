package engine

import (
	"path"

	"github.com/tetratelabs/wazero/experimental/sys"
	stat "github.com/tetratelabs/wazero/sys"
)

// folder is a handle on a folder.
type folder struct {
	sys.DirFile
	inode  *inode
	listed bool
	unread []sys.Dirent
}

func (d *folder) Readdir(count int) ([]sys.Dirent, sys.Errno) {
	if dir := d.inode.path; !d.listed && dir != "" {
		answer := d.inode.files.ask(FileRequest{Op: FileList, Path: dir})
		if answer.Errno != 0 {
			return nil, answer.Errno
		}
		for _, entry := range answer.Entries {
			d.unread = append(d.unread, sys.Dirent{Ino: inodeNumber(path.Join(dir, entry.Name)), Name: entry.Name, Type: entry.Mode.Type()})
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

func (d *folder) Close() sys.Errno {
	d.inode.release()
	return 0
}

func (d *folder) Stat() (stat.Stat_t, sys.Errno) { return statOf(d.inode.path, d.inode.info), 0 }
func (d *folder) Ino() (stat.Inode, sys.Errno)   { return inodeNumber(d.inode.path), 0 }
func (*folder) Dev() (uint64, sys.Errno)         { return 0, 0 }
func (*folder) Sync() sys.Errno                  { return 0 }
func (*folder) Datasync() sys.Errno              { return 0 }
func (*folder) Utimens(int64, int64) sys.Errno   { return sys.ENOSYS }
