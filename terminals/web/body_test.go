package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"unicode/utf8"

	"mcp-agent/runtime/events"
	"mcp-agent/testdata/harness"
)

// The first line of the input is the Content-Type.
func FuzzEventBody(f *testing.F) {
	harness.Seed(f, "application/json\n{\"a\": [1e3, \"\\\"\\u00e9\", {}]}", "application/x-www-form-urlencoded\na=1&b=%E4%B8%AD&a=2",
		"text/plain; charset=gbk\n\xd6\xd0 [text]", "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"k\"\r\n\r\nv\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, input []byte) {
		contentType, body, _ := bytes.Cut(input, []byte("\n"))
		data, err := eventData(body, http.Header{"Content-Type": {string(contentType)}})
		if err == nil && (!json.Valid([]byte(data)) || !utf8.ValidString(string(data))) {
			t.Errorf("%q is stored as %q", input, data)
		}
		if err != nil && !errors.Is(err, events.ErrMalformed) && !errors.Is(err, events.ErrTooLarge) {
			t.Errorf("%q is not blamed on its sender: %v", input, err)
		}
	})
}
