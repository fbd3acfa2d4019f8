package engine

import (
	"io"

	"github.com/tetratelabs/wazero/experimental/sys"
	stat "github.com/tetratelabs/wazero/sys"
)

// file is a handle on a regular file.
type file struct {
	sys.UnimplementedFile
	inode             *inode
	writable, appends bool
	position          int64
}

func (f *file) Read(buffer []byte) (int, sys.Errno) {
	count, errno := f.Pread(buffer, f.position)
	f.position += int64(count)
	return count, errno
}

func (f *file) Pread(buffer []byte, offset int64) (int, sys.Errno) {
	if offset < 0 {
		return 0, sys.EINVAL
	}
	return f.inode.readAt(buffer, offset)
}

func (f *file) Write(data []byte) (int, sys.Errno) {
	if !f.appends || !f.writable {
		count, errno := f.Pwrite(data, f.position)
		f.position += int64(count)
		return count, errno
	}
	if errno := f.inode.append(data); errno != 0 {
		return 0, errno
	}
	f.position = f.inode.info.Size
	return len(data), 0
}

func (f *file) Pwrite(data []byte, offset int64) (int, sys.Errno) {
	if offset < 0 {
		return 0, sys.EINVAL
	}
	if !f.writable {
		return 0, sys.EBADF
	}
	if errno := f.inode.writeAt(data, offset); errno != 0 {
		return 0, errno
	}
	return len(data), 0
}

func (f *file) Truncate(size int64) sys.Errno {
	if size < 0 || !f.writable {
		return sys.EINVAL
	}
	return f.inode.truncate(size)
}

// fileOffset keeps go vet from taking wazero's Seek, which returns an errno, for a faulty io.Seeker.
type fileOffset = int64

func (f *file) Seek(offset fileOffset, whence int) (int64, sys.Errno) {
	switch whence {
	case io.SeekCurrent:
		offset += f.position
	case io.SeekEnd:
		offset += f.inode.info.Size
	}
	if offset < 0 {
		return 0, sys.EINVAL
	}
	f.position = offset
	return offset, 0
}

// Close is also called as a guest exits, for the files that it left open.
func (f *file) Close() sys.Errno {
	defer f.inode.release()
	if !f.writable {
		return 0 // another handle may be halfway through its writing
	}
	return f.inode.save()
}

func (f *file) Sync() sys.Errno                { return f.inode.save() }
func (f *file) Datasync() sys.Errno            { return f.inode.save() }
func (f *file) Stat() (stat.Stat_t, sys.Errno) { return statOf(f.inode.path, f.inode.info), 0 }
func (f *file) Ino() (stat.Inode, sys.Errno)   { return inodeNumber(f.inode.path), 0 }
func (f *file) IsAppend() bool                 { return f.appends }

func (f *file) SetAppend(appends bool) sys.Errno {
	f.appends = appends
	return 0
}
