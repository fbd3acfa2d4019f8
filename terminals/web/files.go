package web

import (
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/i18n"
	"mcp-agent/runtime/llm"
	"mcp-agent/runtime/tools"
	"mcp-agent/terminals/channel"
)

// file is an attachment as a page knows it. Its ID is its name in the folder of attachments.
type file struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Image bool   `json:"image"`
}

// isImage is for a type that kindOf gave, which is an image's only if that can hold no script.
func isImage(kind string) bool { return strings.HasPrefix(kind, "image/") }

// kindOf goes by a file's content, whatever its name says.
func kindOf(content io.ReaderAt) string {
	head := make([]byte, 512)
	length, _ := content.ReadAt(head, 0) // a short file is an error here
	return channel.File{Data: head[:length]}.MIME()
}

func (s *Server) upload(r *http.Request) (any, error) {
	data, err := io.ReadAll(io.LimitReader(r.Body, events.MaxAttachment+1))
	if len(data) > events.MaxAttachment {
		err = refusal{http.StatusRequestEntityTooLarge, i18n.From(r.Context()).T("the file is over the limit of 32 MiB")}
	}
	if err != nil {
		return nil, err
	}
	name := r.URL.Query().Get("name")
	saved, err := channel.SaveAttachment(s.Attachments(), rand.Text(), name, data)
	return file{ID: filepath.Base(saved.Path), Name: name, Image: isImage(saved.MIME)}, err
}

func (s *Server) attachments(files []file) (attachments []events.Attachment, err error) {
	const nameBytes = 255
	for _, attached := range files {
		saved, err := os.OpenInRoot(s.Attachments(), attached.ID)
		if err != nil {
			return nil, i18n.Errorf("the file %q is not here; attach it again", attached.Name)
		}
		attachments = append(attachments, events.Attachment{Name: tools.Clip(attached.Name, nameBytes), MIME: kindOf(saved), Path: saved.Name()})
		_ = saved.Close()
	}
	return attachments, nil
}

func (s *Server) serveFile(w http.ResponseWriter, r *http.Request) {
	saved, err := os.OpenInRoot(s.Attachments(), r.PathValue("id"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	defer saved.Close()
	serveInert(w, r, saved)
}

// serveImage serves one that is part of a stored message.
func (s *Server) serveImage(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.ParseInt(r.PathValue("message"), 10, 64) // no message has the id 0
	index, err := strconv.Atoi(r.PathValue("index"))
	var stored llm.Message
	body, readErr := s.service.Store.MessageBody(r.Context(), id)
	if errors.Join(err, readErr, body.Decode(&stored)) != nil ||
		index < 0 || index >= len(stored.Images) {
		http.NotFound(w, r)
		return
	}
	serveInert(w, r, strings.NewReader(string(stored.Images[index].Data)))
}

// serveInert lets a browser show an image, and only download anything else.
func serveInert(w http.ResponseWriter, r *http.Request, content interface {
	io.ReadSeeker
	io.ReaderAt
}) {
	kind := kindOf(content)
	if !isImage(kind) {
		kind = "application/octet-stream"
		w.Header().Set("Content-Disposition", "attachment")
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "private, max-age=3600")
	http.ServeContent(w, r, "", time.Time{}, content)
}
