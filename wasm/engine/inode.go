package engine

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental/sys"
)

// inode is an open file or folder. All handles on it share it, whatever name each was opened by, so each sees the
// others' writes in order. It is read a piece at a time. Writes gather in memory and are saved in one step, so a guest
// that is killed leaves no half-written file.
type inode struct {
	files *files
	// path is its real path, and follows renames. It is empty once the file is removed or replaced: it then lives only here.
	path    string
	info    FileInfo
	handles int

	// data is the piece at dataOffset or, if whole is set, the whole content.
	data           []byte
	dataOffset     int64
	whole, changed bool
	// appended is what to add to a file that is not held whole, which keeps the lines that others add meanwhile.
	appended []byte
}

func (n *inode) unsaved() bool { return n.changed || len(n.appended) > 0 }

func (n *inode) readAt(buffer []byte, offset int64) (int, sys.Errno) {
	if !n.whole && (offset < n.dataOffset || offset >= n.dataOffset+int64(len(n.data))) {
		piece, errno := n.readPiece(offset)
		if errno != 0 {
			return 0, errno
		}
		n.data, n.dataOffset = piece, offset
	}
	return copy(buffer, n.data[min(offset-n.dataOffset, int64(len(n.data))):]), 0
}

// readPiece reads from the disk, after saving what was appended.
func (n *inode) readPiece(offset int64) ([]byte, sys.Errno) {
	if n.path == "" {
		return nil, sys.EIO // it was too large to keep
	}
	if errno := n.save(); errno != 0 {
		return nil, errno
	}
	answer := n.files.ask(FileRequest{Op: FileRead, Path: n.path, Offset: offset})
	return answer.Data, answer.Errno
}

func (n *inode) append(data []byte) sys.Errno {
	if n.whole {
		return n.writeAt(data, n.info.Size)
	}
	checkSize(int64(len(n.appended) + len(data)))
	n.appended = append(n.appended, data...)
	n.info.Size += int64(len(data))
	return 0
}

func (n *inode) writeAt(data []byte, offset int64) sys.Errno {
	if len(data) == 0 {
		return 0
	}
	checkSize(offset)
	if errno := n.holdWhole(); errno != 0 {
		return errno
	}
	n.resize(max(offset+int64(len(data)), n.info.Size))
	copy(n.data[offset:], data)
	return 0
}

func (n *inode) truncate(size int64) sys.Errno {
	if size == 0 { // the old content is not needed, and may be too large to hold
		n.data, n.dataOffset, n.appended, n.whole = nil, 0, nil, true
	}
	errno := n.holdWhole()
	if errno == 0 {
		n.resize(size)
	}
	return errno
}

func (n *inode) resize(size int64) {
	checkSize(size)
	if more := size - int64(len(n.data)); more > 0 {
		n.data = append(n.data, make([]byte, more)...)
	}
	n.data, n.info.Size, n.changed = n.data[:size], size, true
}

func checkSize(size int64) {
	if size > MaxMessage {
		panic(fmt.Errorf("it passed the limit of %d MiB for a written file", MaxMessage>>20))
	}
}

// holdWhole reads all of the file into memory.
func (n *inode) holdWhole() sys.Errno {
	var content []byte
	for !n.whole {
		piece, errno := n.readPiece(int64(len(content)))
		if errno != 0 {
			return errno
		}
		content = append(content, piece...)
		checkSize(int64(len(content)))
		if len(piece) == 0 {
			n.data, n.dataOffset, n.info.Size, n.whole = content, 0, int64(len(content)), true
		}
	}
	return 0
}

// save writes the changes to the disk. It tries only once: after a failure they are lost.
func (n *inode) save() sys.Errno {
	if !n.unsaved() || n.path == "" {
		return 0
	}
	request := FileRequest{Op: FileWrite, Path: n.path, Data: n.data}
	if !n.changed {
		request.Op, request.Data = FileAppend, n.appended
	}
	n.changed, n.appended = false, nil
	return n.files.ask(request).Errno
}

// dropCache makes the next use read the disk again, where others may have written. Nothing may be unsaved.
func (n *inode) dropCache() { n.data, n.dataOffset, n.whole = nil, 0, false }

// release is for a handle that is closed.
func (n *inode) release() {
	if n.handles--; n.handles == 0 {
		n.detach()
	}
}

// detach parts it from its path, so that nothing more is saved there.
func (n *inode) detach() {
	delete(n.files.open, n.path)
	n.path = ""
}
