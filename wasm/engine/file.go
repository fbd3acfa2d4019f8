package engine

import (
	"fmt"
	"io"
	"slices"

	"github.com/tetratelabs/wazero/experimental/sys"
	stat "github.com/tetratelabs/wazero/sys"
)

// file is an open file. It is read a piece at a time. Writes gather in memory and are saved in one step, so a guest
// that is killed leaves no half-written file.
type file struct {
	sys.UnimplementedFile
	files             *files
	name              string
	info              stat.Stat_t
	writable, appends bool
	position          int64

	// data is the piece at dataOffset, or the whole content once that has been changed.
	data           []byte
	dataOffset     int64
	whole, changed bool
	// appended is what to add to a file that is not held whole, which keeps the lines that others add meanwhile.
	appended []byte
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
	if !f.whole && (offset < f.dataOffset || offset >= f.dataOffset+int64(len(f.data))) {
		answer := f.files.do(FileRequest{Op: FileRead, Path: f.name, Offset: offset})
		if answer.Errno != 0 {
			return 0, answer.Errno
		}
		f.data, f.dataOffset = answer.Data, offset
	}
	return copy(buffer, f.data[min(offset-f.dataOffset, int64(len(f.data))):]), 0
}

func (f *file) Write(data []byte) (int, sys.Errno) {
	if f.appends && f.writable && !f.whole {
		checkSize(int64(len(f.appended) + len(data)))
		f.appended = append(f.appended, data...)
		f.info.Size += int64(len(data))
		f.position = f.info.Size
		return len(data), 0
	}
	if f.appends {
		f.position = f.info.Size
	}
	count, errno := f.Pwrite(data, f.position)
	f.position += int64(count)
	return count, errno
}

func (f *file) Pwrite(data []byte, offset int64) (int, sys.Errno) {
	if offset < 0 {
		return 0, sys.EINVAL
	}
	checkSize(offset)
	if errno := f.holdWhole(); errno != 0 {
		return 0, errno
	}
	f.resize(max(offset+int64(len(data)), f.info.Size))
	return copy(f.data[offset:], data), 0
}

func (f *file) Truncate(size int64) sys.Errno {
	if size < 0 {
		return sys.EINVAL
	}
	errno := f.holdWhole()
	if errno == 0 {
		f.resize(size)
	}
	return errno
}

func (f *file) resize(size int64) {
	checkSize(size)
	if more := size - int64(len(f.data)); more > 0 {
		f.data = append(f.data, make([]byte, more)...)
	}
	f.data, f.info.Size, f.changed = f.data[:size], size, true
}

func checkSize(size int64) {
	if size > MaxMessage {
		panic(fmt.Errorf("it passed the limit of %d MiB for a written file", MaxMessage>>20))
	}
}

// holdWhole reads all of the file, in order to change it.
func (f *file) holdWhole() sys.Errno {
	if !f.writable {
		return sys.EBADF
	}
	var content []byte
	for !f.whole {
		answer := f.files.do(FileRequest{Op: FileRead, Path: f.name, Offset: int64(len(content))})
		if answer.Errno != 0 {
			return answer.Errno
		}
		content = append(content, answer.Data...)
		checkSize(int64(len(content)))
		if len(answer.Data) == 0 {
			f.data, f.dataOffset, f.info.Size, f.whole = content, 0, int64(len(content)), true
		}
	}
	return 0
}

// fileOffset keeps go vet from taking wazero's Seek, which returns an errno, for a faulty io.Seeker.
type fileOffset = int64

func (f *file) Seek(offset fileOffset, whence int) (int64, sys.Errno) {
	switch whence {
	case io.SeekCurrent:
		offset += f.position
	case io.SeekEnd:
		offset += f.info.Size
	}
	if offset < 0 {
		return 0, sys.EINVAL
	}
	f.position = offset
	return offset, 0
}

func (f *file) Sync() sys.Errno {
	request := FileRequest{Op: FileWrite, Path: f.name, Data: f.data}
	if !f.changed {
		request.Op, request.Data = FileAppend, f.appended
	}
	if !f.changed && len(f.appended) == 0 || !slices.Contains(f.files.writing, f) {
		return 0
	}
	f.changed, f.appended = false, nil
	return f.files.ask(request).Errno
}

// Close is also called as a guest exits, for the files that it left open.
func (f *file) Close() sys.Errno {
	errno := f.Sync()
	f.files.writing = slices.DeleteFunc(f.files.writing, func(open *file) bool { return open == f })
	return errno
}

func (f *file) Datasync() sys.Errno            { return f.Sync() }
func (f *file) Stat() (stat.Stat_t, sys.Errno) { return f.info, 0 }
func (f *file) Ino() (stat.Inode, sys.Errno)   { return f.info.Ino, 0 }
func (f *file) IsAppend() bool                 { return f.appends }

func (f *file) SetAppend(appends bool) sys.Errno {
	f.appends = appends
	return 0
}
