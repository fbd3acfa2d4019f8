package documents

import (
	"bytes"
	"encoding/json"
	"fmt"

	"mcp-agent/runtime/documents/layout"
	"mcp-agent/runtime/documents/notebook"
	"mcp-agent/runtime/documents/office"
	"mcp-agent/runtime/documents/pdf"
	"mcp-agent/runtime/documents/webpage"
	"mcp-agent/runtime/sandbox"
)

// WorkerKind is the name under which sandbox.Main must know Worker.
const WorkerKind = "documents"

// The methods of a job, beside each Kind, which gives a document's text.
const (
	compileMethod = "compile"
	drawMethod    = "draw"
	webPageMethod = "web page"
)

// What a worker calls its parent with.
const (
	fileCall    = "file" // the answer is the bytes to work on
	pageNotice  = "page"
	textNotice  = "text"
	breakNotice = "break"
	imageNotice = "image"
	// unloadedNotice says that PDFium could not be loaded from its folder.
	unloadedNotice = "unloaded"
)

// request is a job's payload.
type request struct {
	// CacheDir has PDFium's native code.
	CacheDir string
	// Pages are those to draw.
	Pages []int
	// Address and Whole are those of webpage.Read.
	Address string
	Whole   bool
}

// worker does one job at a time.
type worker struct{ engine *pdf.Engine }

// Worker makes the handler of a worker that reads documents.
func Worker() sandbox.Handler { return new(worker).do }

func (w *worker) do(job *sandbox.Job) (result []byte, err error) {
	var asked request
	if err := json.Unmarshal(job.Payload, &asked); err != nil {
		return nil, err
	}
	if asked.CacheDir != "" && w.engine == nil {
		if w.engine, err = pdf.Load(asked.CacheDir); err != nil {
			job.Notify(unloadedNotice, nil)
			return nil, fmt.Errorf("the PDF reader cannot be loaded: %w", err)
		}
	}
	if job.Method == compileMethod {
		return nil, nil
	}
	data, err := job.Call(fileCall, nil)
	if err != nil {
		return nil, err
	}
	out := &stream{job: job}
	defer out.flush()
	switch job.Method {
	case string(PDF):
		err = w.engine.Text(data, out)
	case string(Office):
		err = office.Text(data, out)
	case string(Notebook):
		notebook.Text(data, out)
	case drawMethod:
		err = w.engine.Draw(data, asked.Pages, func(image []byte) { job.Notify(imageNotice, image) })
	case webPageMethod:
		page, err := webpage.Read(data, asked.Address, asked.Whole)
		out.Print(page.Text)
		return []byte(page.Redirect), err
	}
	return nil, err
}

// chunkSize is how much text is sent at once, unless a page ends first.
const chunkSize = 16 << 10

// stream is the layout.Output that sends to the parent.
type stream struct {
	job     *sandbox.Job
	pending []byte
	// open is set while there is text since the last Break.
	open bool
}

func (s *stream) Begin(page layout.Page, heading string) {
	s.Break()
	encoded, _ := json.Marshal(page) // a string and a bool
	s.job.Notify(pageNotice, encoded)
	s.Print("[" + heading + "]\n")
}

func (s *stream) Break() {
	if s.open {
		s.Print("\n")
		s.flush()
		s.job.Notify(breakNotice, nil)
		s.open = false
	}
}

func (s *stream) Print(text string) {
	s.pending, s.open = append(s.pending, text...), true
	if len(s.pending) >= chunkSize {
		s.flush()
	}
}

func (s *stream) flush() {
	if len(s.pending) > 0 {
		s.job.Notify(textNotice, bytes.ToValidUTF8(s.pending[:min(len(s.pending), maxText+1)], []byte("\ufffd")))
		s.pending = s.pending[:0]
	}
}
