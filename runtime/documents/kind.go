package documents

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"mcp-agent/runtime/documents/office"
)

// Kind is a family of formats. The zero value is a file that is no document.
type Kind string

// The kinds of document.
const (
	PDF      Kind = "PDF"
	Office   Kind = "Office document"
	Notebook Kind = "notebook"
)

// HeadSize is how much of a file's start Detect needs.
const HeadSize = 1024

// Detect goes by a file's first bytes, and by its name where those cannot tell. A binary file that is only named like
// a document is taken for one, so that reading it says that it is damaged.
func Detect(name string, head []byte) Kind {
	head = head[:min(len(head), HeadSize)]
	begins := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	switch {
	case begins("%PDF-"):
		return PDF
	case begins("PK\x03\x04") && startsOfficeArchive(head):
		return Office
	}
	binary := func() bool { // UTF-16 has zeros too
		return bytes.IndexByte(head, 0) >= 0 && !begins("\xff\xfe") && !begins("\xfe\xff")
	}
	switch kind := Named(name); {
	case kind == PDF && (binary() || bytes.Contains(head, []byte("%PDF-"))),
		kind == Office && (binary() || begins(office.CompoundMark)),
		kind == Notebook && len(head) > 0 && bytes.IndexByte(head, 0) < 0:
		return kind
	}
	return ""
}

// Named returns the kind that a file's name claims.
func Named(name string) Kind {
	switch strings.ToLower(path.Ext(name)) {
	case ".pdf":
		return PDF
	case ".docx", ".docm", ".dotx", ".xlsx", ".xlsm", ".xltx", ".pptx", ".pptm", ".ppsx", ".potx", ".doc", ".xls", ".ppt", ".odt", ".ods", ".odp":
		return Office
	case ".ipynb":
		return Notebook
	}
	return ""
}

// startsOfficeArchive looks at the name of a zip file's first entry.
func startsOfficeArchive(head []byte) bool {
	const nameOffset = 30
	return len(head) > nameOffset && slices.ContainsFunc([]string{"[Content_Types].xml", "_rels/", "docProps/", "word/", "xl/", "ppt/"},
		func(name string) bool { return bytes.HasPrefix(head[nameOffset:], []byte(name)) })
}
