package node

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
)

// compress writes the format gzip, zlib or raw.
func compress(format string, data []byte, level int, dictionary []byte) ([]byte, error) {
	var out bytes.Buffer
	var writer io.WriteCloser
	var err error
	switch format {
	case "gzip":
		var w *gzip.Writer
		if w, err = gzip.NewWriterLevel(&out, level); err == nil {
			const unix = 3
			writer, w.OS = w, unix
		}
	case "zlib":
		writer, err = zlib.NewWriterLevelDict(&out, level, dictionary)
	default:
		writer, err = flate.NewWriterDict(&out, level, dictionary)
	}
	if err != nil {
		return nil, err
	}
	_, err = writer.Write(data)
	err = errors.Join(err, writer.Close())
	return out.Bytes(), err
}

// decompress returns up to limit bytes, and fails in zlib's words.
func decompress(format string, data []byte, limit int64, dictionary []byte) (out []byte, err error) {
	var reader io.Reader
	switch source := bytes.NewReader(data); format {
	case "gzip":
		if len(data) >= 2 && !bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
			err = gzip.ErrHeader
		} else {
			reader, err = gzip.NewReader(source)
		}
	case "zlib":
		reader, err = zlib.NewReaderDict(source, dictionary)
	default:
		reader = flate.NewReaderDict(source, dictionary)
	}
	if err == nil {
		out, err = io.ReadAll(io.LimitReader(reader, limit))
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("unexpected end of file")
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, zlib.ErrHeader):
		return nil, errors.New("incorrect header check")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, zlib.ErrChecksum):
		return nil, errors.New("incorrect data check")
	}
	return out, err
}
