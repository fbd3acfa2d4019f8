package web

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"net/http"
	"path"
	"strings"
	"time"
)

//go:embed assets/*.html assets/*.svg assets/css assets/js/*.js assets/js/*/*.js
var assets embed.FS

// assetTypes stands in for package mime, which believes a Windows registry that often calls scripts text/plain.
var assetTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

// serveAsset needs no token: these files are the same for everyone, and the sign-in page uses them.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	content, err := assets.ReadFile(strings.TrimPrefix(r.URL.Path, "/"))
	kind := assetTypes[path.Ext(r.URL.Path)]
	if err != nil || kind == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func serveHTML(w http.ResponseWriter, status int, name string) {
	content, _ := assets.ReadFile("assets/" + name) // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(content)
}
