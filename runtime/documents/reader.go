// Package documents turns PDFs, Office files, notebooks and web pages into text.
//
// They come from anyone, and a small one can take a parser hours or gigabytes, so all parsing is done in workers. A
// worker sends the text as it finds it. The Reader keeps that for a while, so reading on costs no second parse.
package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"mcp-agent/runtime/sandbox"
)

const (
	// MaxSize limits a document's file.
	MaxSize = 100 << 20
	// maxText limits the text of one document or page.
	maxText      = 32 << 20
	maxPages     = 100_000
	workerMemory = 1 << 30
	// atOnce is how many documents are read at a time, and how many web pages beside them.
	atOnce = 2
)

var errTooLong = fmt.Errorf("its text passes the limit of %d MiB", maxText>>20)

// Options configure a Reader.
type Options struct {
	// CacheDir is for PDFium's native code. It is made at the first PDF, and must be closed to tools and scripts.
	CacheDir string
	// Time limits the work on one document or page. Zero means a minute.
	Time time.Duration
}

// Reader reads documents and web pages. It starts nothing before the first, and is safe for concurrent use.
type Reader struct {
	Options
	// Only pdfWorkers may open any file: those in CacheDir, for reading.
	pdfWorkers, workers      *sandbox.Pool
	documentSlots, pageSlots chan struct{}
	kept                     cache

	// ctx ends when the Reader is closed. A document's text is worked out under it, and not under the first caller's.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	running sync.WaitGroup
}

// NewReader returns a Reader, which must be closed.
func NewReader(options Options) *Reader {
	options.Time = cmp.Or(options.Time, time.Minute)
	r := &Reader{
		Options:       options,
		pdfWorkers:    sandbox.NewPool(WorkerKind, sandbox.Limits{Memory: workerMemory, Read: []string{options.CacheDir}}),
		workers:       sandbox.NewPool(WorkerKind, sandbox.Limits{Memory: workerMemory}),
		documentSlots: make(chan struct{}, atOnce),
		pageSlots:     make(chan struct{}, atOnce),
	}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	return r
}

// Close ends the workers.
func (r *Reader) Close() {
	r.cancel(sandbox.ErrClosed)
	r.pdfWorkers.Close()
	r.workers.Close()
	r.running.Wait()
}

// Open begins to read a document, unless the same bytes have been read lately. It does not wait for the text, so
// what is wrong with the document is an error of Read. The file must stay open while the Document is used.
func (r *Reader) Open(ctx context.Context, kind Kind, file *io.SectionReader) (*Document, error) {
	if file.Size() > MaxSize {
		return nil, fmt.Errorf("the %s is over the limit of %d MiB; split it", kind, MaxSize>>20)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(file, 0, file.Size())); err != nil {
		return nil, err
	}
	if known := r.kept.get(key{kind, [sha256.Size]byte(hash.Sum(nil))}); known != nil {
		return &Document{r, file, known}, nil
	}
	data, release, err := r.load(ctx, file)
	if err != nil {
		return nil, err
	}
	id, text := key{kind, sha256.Sum256(data)}, newContent() // the file may have changed meanwhile
	r.kept.add(id, text)
	r.running.Go(func() {
		defer release()
		_, err := r.run(r.ctx, string(kind), request{}, data, text.receive)
		if err != nil && text.size() == 0 { // the cause may pass
			r.kept.remove(id)
		}
		text.finish(err)
		r.kept.trim()
	})
	return &Document{r, file, text}, nil
}

// load reads a file once it has a slot, which bounds how many are in memory.
func (r *Reader) load(ctx context.Context, file *io.SectionReader) (data []byte, release func(), err error) {
	if release, err = take(ctx, r.documentSlots); err != nil {
		return nil, nil, err
	}
	data = make([]byte, file.Size())
	if n, err := file.ReadAt(data, 0); n < len(data) {
		release()
		return nil, nil, err
	}
	return data, release, nil
}

func take(ctx context.Context, slots chan struct{}) (release func(), err error) {
	select {
	case slots <- struct{}{}:
		return func() { <-slots }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// WebPage returns the text of a page in UTF-8: its main text or, if whole, all of it with its links. A page that only
// sends its reader elsewhere gives that address instead.
func (r *Reader) WebPage(ctx context.Context, source []byte, address string, whole bool) (text, redirect string, err error) {
	release, err := take(ctx, r.pageSlots)
	if err != nil {
		return "", "", err
	}
	defer release()
	var found []byte
	target, err := r.run(ctx, webPageMethod, request{Address: address, Whole: whole}, source, func(_ string, chunk []byte) error {
		if found = append(found, chunk...); len(found) > maxText {
			return errTooLong
		}
		return nil
	})
	return string(found), string(target), err
}

// receiver takes a worker's notices. Its error ends the job.
type receiver func(notice string, body []byte) error

// run does one job. Its error names the cause in a user's words.
func (r *Reader) run(ctx context.Context, method string, asked request, data []byte, receive receiver) (result []byte, err error) {
	if method == string(PDF) || method == drawMethod {
		asked.CacheDir = r.CacheDir
		err = r.withPDFium(ctx, func() error {
			result, err = r.runOn(ctx, r.pdfWorkers, method, asked, data, receive)
			return err
		})
	} else {
		result, err = r.runOn(ctx, r.workers, method, asked, data, receive)
	}
	switch _, died := errors.AsType[*sandbox.DiedError](err); {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, sandbox.ErrTimeLimit):
		err = fmt.Errorf("reading it takes longer than the limit of %.0f seconds; it is too large or damaged", r.Time.Seconds())
	case errors.Is(err, sandbox.ErrMemoryLimit):
		err = fmt.Errorf("reading it takes more than the limit of %d MiB of memory; it is too large or damaged", workerMemory>>20)
	case died:
		err = fmt.Errorf("it cannot be read, and may be damaged: %w", err)
	}
	return result, err
}

func (r *Reader) runOn(ctx context.Context, pool *sandbox.Pool, method string, asked request, data []byte, receive receiver) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.Time)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	payload, _ := json.Marshal(asked) // strings and numbers
	var unloaded bool
	result, err := pool.RunAlone(ctx, method, payload, func(_ context.Context, call string, body []byte) ([]byte, error) {
		switch {
		case call == fileCall:
			return data, nil
		case call == unloadedNotice:
			unloaded = true
		case ctx.Err() == nil:
			if err := receive(call, body); err != nil {
				stop(err)
			}
		}
		return nil, nil
	})
	switch cause := context.Cause(ctx); {
	case unloaded:
		return nil, unloadedError{err}
	case cause != nil && !errors.Is(cause, context.DeadlineExceeded): // the job may have ended before it was stopped
		return nil, cause
	}
	return result, err
}
