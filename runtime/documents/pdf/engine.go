// Package pdf reads PDFs with PDFium, which runs as WebAssembly. It belongs in a worker: nothing here can be interrupted.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Engine is PDFium, compiled.
type Engine struct{ pool pdfium.Pool }

// Load takes PDFium's native code from a folder. If it is not there, Load compiles it, which takes seconds, and must
// be able to write it there.
func Load(cacheDir string) (*Engine, error) {
	cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
	if err != nil {
		return nil, err
	}
	pool, err := webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // without one, the library mounts the whole disk
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().WithCompilationCache(cache).WithDebugInfoEnabled(false).
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling),
	})
	if err != nil {
		return nil, err
	}
	return &Engine{pool}, nil
}

// file is an open PDF.
type file struct {
	pdfium.Pdfium
	document references.FPDF_DOCUMENT
}

// with opens a PDF in an instance of its own, whose memory holds nothing of any other.
func (e *Engine) with(data []byte, use func(file) error) error {
	instance, err := e.pool.GetInstanceWithContext(context.Background())
	if err != nil {
		return err
	}
	defer instance.Close()
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return errors.New("the PDF is encrypted; open it with its password, and save or print a copy that has none")
	case err != nil:
		return fmt.Errorf("the PDF is damaged or only partly downloaded; get another copy (PDFium: %w)", err)
	}
	return use(file{instance, opened.Document})
}

func (f file) page(index int) requests.Page {
	return requests.Page{ByIndex: &requests.PageByIndex{Document: f.document, Index: index}}
}
