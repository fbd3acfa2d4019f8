package channel

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/events"
	"mcp-agent/runtime/tools"
)

var errTooLarge = Failf(Refused, "it is over the limit of %d MiB", events.MaxAttachment>>20)

// File is one to send.
type File struct {
	Name string
	Data []byte
}

// MIME is the file's type, by its content.
func (f File) MIME() string {
	mime, _, _ := strings.Cut(http.DetectContentType(f.Data), ";")
	if strings.HasPrefix(mime, "image/") && imageExtension(mime) == "" { // models and platforms refuse the others
		return "application/octet-stream"
	}
	return mime
}

// IsImage reports whether the file is a PNG, JPEG, GIF or WebP image.
func (f File) IsImage() bool { return strings.HasPrefix(f.MIME(), "image/") }

func imageExtension(mime string) string {
	return map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}[mime]
}

// SaveAttachment saves a file from a chat in dir. The saved name starts with a digest of id, so that a sender can
// neither replace another file nor make one that some program looks for by name.
func SaveAttachment(dir, id, name string, data []byte) (events.Attachment, error) {
	if len(data) > events.MaxAttachment {
		return events.Attachment{}, errTooLarge
	}
	mime := File{Data: data}.MIME()
	if name = safeName(name); path.Ext(name) == "" {
		name += imageExtension(mime)
	}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := config.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n")); err != nil {
			return events.Attachment{}, err
		}
	}
	digest := sha256.Sum256([]byte(id))
	saved := filepath.Join(dir, fmt.Sprintf("%x-%s", digest[:6], name))
	return events.Attachment{Name: name, MIME: mime, Path: saved}, config.WriteFile(saved, data)
}

// safeName is a sender's name for a file, as every file system takes it.
func safeName(name string) string {
	const stemBytes, extensionBytes = 100, 20
	name = strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) || strings.ContainsRune(`<>:"|?*`, r) {
			return '_'
		}
		return r
	}, name[strings.LastIndexAny(name, `/\`)+1:])
	extension := path.Ext(name)
	name = tools.Clip(strings.TrimSuffix(name, extension), stemBytes) + tools.Clip(extension, extensionBytes)
	return cmp.Or(strings.TrimRight(name, ". "), "file")
}
