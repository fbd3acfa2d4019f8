package webhook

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
		"text/plain; charset=gbk\n\xd6\xd0 [text]", "multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=\"k\"\r\n\r\nv\r\n--b--\r\n",
		"multipart/form-data; boundary=b\n--b\r\nContent-Disposition: form-data; name=f; filename=a.jpg\r\nContent-Type: text/plain; charset=latin1\r\n\r\n\xff\xd8\r\n--b--\r\n")
	f.Fuzz(func(t *testing.T, input []byte) {
		contentType, body, _ := bytes.Cut(input, []byte("\n"))
		data, _, err := eventData(body, http.Header{"Content-Type": {string(contentType)}})
		if err == nil && (!json.Valid([]byte(data)) || !utf8.ValidString(string(data))) {
			t.Errorf("%q is stored as %q", input, data)
		}
		if err != nil && !errors.Is(err, events.ErrMalformed) && !errors.Is(err, events.ErrTooLarge) && !errors.Is(err, errLargeForm) {
			t.Errorf("%q is not blamed on its sender: %v", input, err)
		}
	})
}
