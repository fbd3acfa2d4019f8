package node

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"runtime"
)

// The formats are gzip, zlib and raw.

// deflater compresses piece by piece.
type deflater struct {
	writer interface {
		io.WriteCloser
		Flush() error
	}
	out bytes.Buffer
}

func newDeflater(format string, level int, dictionary []byte) (d *deflater, err error) {
	d = new(deflater)
	switch format {
	case "gzip":
		var w *gzip.Writer
		if w, err = gzip.NewWriterLevel(&d.out, level); err == nil {
			const unix = 3
			d.writer, w.OS = w, unix
		}
	case "zlib":
		d.writer, err = zlib.NewWriterLevelDict(&d.out, level, dictionary)
	default:
		d.writer, err = flate.NewWriterDict(&d.out, level, dictionary)
	}
	return d, err
}

// deflate returns the output that is ready. With flush, that is all that the input so far makes.
func (d *deflater) deflate(data []byte, flush, last bool) ([]byte, error) {
	_, err := d.writer.Write(data)
	if last {
		err = errors.Join(err, d.writer.Close())
	} else if flush {
		err = errors.Join(err, d.writer.Flush())
	}
	out := d.out.Bytes()
	d.out = bytes.Buffer{}
	return out, err
}

// inflater decompresses piece by piece. Go's readers pull their input, so one runs on a goroutine, in turns with the caller.
type inflater struct {
	*inflation
}

type inflation struct {
	input   chan []byte   // closed at the end of the input
	waiting chan struct{} // gets a value when the input is used up, and is closed when the reader has ended
	closed  bool
	unread  []byte
	source  *bufio.Reader
	given   int // to source
	out     []byte
	err     error
}

// newInflater yields up to limit bytes in all.
func newInflater(format string, limit int64, dictionary []byte) *inflater {
	n := &inflation{input: make(chan []byte), waiting: make(chan struct{}, 1)}
	dictionary = bytes.Clone(dictionary)
	go func() {
		defer close(n.waiting)
		n.err = n.run(format, limit, dictionary)
	}()
	<-n.waiting
	handle := &inflater{n}
	runtime.AddCleanup(handle, (*inflation).endInput, n) // a script need not finish its streams
	return handle
}

func (n *inflation) endInput() {
	if !n.closed {
		n.closed = true
		close(n.input)
	}
}

func (n *inflation) Read(p []byte) (int, error) {
	for len(n.unread) == 0 {
		select {
		case n.waiting <- struct{}{}:
		default:
		}
		var more bool
		if n.unread, more = <-n.input; !more {
			return 0, io.EOF
		}
	}
	size := copy(p, n.unread)
	n.unread, n.given = n.unread[size:], n.given+size
	return size, nil
}

func (n *inflation) Write(p []byte) (int, error) {
	n.out = append(n.out, p...)
	return len(p), nil
}

func (n *inflation) run(format string, limit int64, dictionary []byte) (err error) {
	source := bufio.NewReader(n)
	n.source = source
	isGzip := func() bool {
		start, _ := source.Peek(2)
		return bytes.Equal(start, []byte{0x1f, 0x8b})
	}
	var reader io.Reader
	switch {
	case format == "raw":
		reader = flate.NewReaderDict(source, dictionary)
	case format == "zlib", format != "gzip" && !isGzip():
		reader, err = zlib.NewReaderDict(source, dictionary)
	case !isGzip() && source.Buffered() >= 2:
		return gzip.ErrHeader
	default:
		// Further members count, and anything else after the first is ignored, as in Node.
		for first := true; err == nil && limit > 0 && (first || isGzip()); first = false {
			var member *gzip.Reader
			var size int64
			if member, err = gzip.NewReader(source); err == nil {
				member.Multistream(false)
				size, err = io.Copy(n, io.LimitReader(member, limit))
			}
			limit -= size
		}
		return err
	}
	if err == nil {
		_, err = io.Copy(n, io.LimitReader(reader, limit))
	}
	return err
}

// inflate returns the output that is ready. After the last piece it reports whether the input was cut short.
// Any format but the three lets the header tell gzip from zlib.
func (f *inflater) inflate(data []byte, last bool) ([]byte, error) {
	defer runtime.KeepAlive(f)
	select {
	case f.input <- data:
		<-f.waiting
	case <-f.waiting: // it has ended
	}
	if last {
		f.endInput()
		for range f.waiting {
		}
	}
	out := f.out
	f.out = nil
	switch err := f.err; {
	case f.isCutShort():
		return out, nil
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, zlib.ErrHeader):
		return nil, errors.New("incorrect header check")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zlib.ErrChecksum):
		return nil, errors.New("incorrect data check")
	}
	return out, f.err
}

// taken leaves out the input that follows the compressed data.
func (f *inflater) taken() int { return f.given - f.source.Buffered() }

func (f *inflater) isCutShort() bool {
	return errors.Is(f.err, io.EOF) || errors.Is(f.err, io.ErrUnexpectedEOF)
}
