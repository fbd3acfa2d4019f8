package tooltest

import (
	"testing"

	"mcp-agent/runtime/documents"
	"mcp-agent/testdata/harness"
)

// Documents returns a reader that ends with the test. The package's TestMain must give sandbox.Main its worker.
func Documents(t testing.TB) *documents.Reader {
	reader := documents.NewReader(documents.Options{CacheDir: harness.PDFiumCache(t)})
	t.Cleanup(reader.Close)
	return reader
}
