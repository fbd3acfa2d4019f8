// Package office reads the files of Word, Excel and PowerPoint: docx, xlsx and pptx. It belongs in a worker, which
// bounds its time and memory.
package office

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"mcp-agent/runtime/documents/layout"
)

// maxUnpacked limits what a file's parts add up to. The zip reader refuses a part that is larger than it claims.
const maxUnpacked = 256 << 20

// CompoundMark begins the files of Office 97 to 2003, and those of any later version that are encrypted.
const CompoundMark = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

// Text gives the text of any of the three formats, which it tells apart by their content.
func Text(data []byte, out layout.Output) error {
	if bytes.HasPrefix(data, []byte(CompoundMark)) {
		if bytes.Contains(data, []byte("E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00")) {
			return errors.New("the document is encrypted; open it with its password, and save a copy that has none")
		}
		return errors.New("the document has a format of Office 97 to 2003 (doc, xls or ppt); save it as docx, xlsx, pptx or PDF")
	}
	files, err := openArchive(data)
	if err != nil {
		return err
	}
	main := files.newPart("").first("officeDocument")
	switch {
	case files.err != nil:
	case files.entries["mimetype"] != nil:
		return errors.New("the document has an OpenDocument or EPUB format; save it as docx, xlsx, pptx or PDF")
	case main.root.is("document"):
		readWord(main, out)
	case main.root.is("presentation"):
		readSlides(main, out)
	case main.root.is("workbook"):
		readWorkbook(main, out)
	default:
		return errors.New("the file is a zip archive, but no Word, Excel or PowerPoint document")
	}
	return files.err
}

// archive is a document's zip file. It keeps the first error, after which what is read of it may be incomplete.
type archive struct {
	entries map[string]*zip.File // by name in lower case
	err     error
}

func openArchive(data []byte) (*archive, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, damaged(err)
	}
	files, room := &archive{entries: map[string]*zip.File{}}, uint64(maxUnpacked)
	for _, entry := range reader.File {
		if entry.UncompressedSize64 > room {
			return nil, fmt.Errorf("the document unpacks to more than the limit of %d MiB; split it, or export the part that you need", maxUnpacked>>20)
		}
		room -= entry.UncompressedSize64
		files.entries[strings.ToLower(strings.ReplaceAll(entry.Name, `\`, "/"))] = entry // some writers use the separator of Windows
	}
	return files, nil
}

func damaged(cause error) error {
	return fmt.Errorf("the document is damaged or only partly downloaded; get another copy (%w)", cause)
}

func (a *archive) fail(cause error) {
	if a.err == nil && cause != nil {
		a.err = damaged(cause)
	}
}

// read unpacks a part.
func (a *archive) read(name string) []byte {
	entry := a.entries[strings.ToLower(name)]
	if entry == nil {
		a.fail(fmt.Errorf("%s: %w", name, fs.ErrNotExist))
		return nil
	}
	content, err := entry.Open()
	if err != nil {
		a.fail(err)
		return nil
	}
	defer content.Close()
	data := bytes.NewBuffer(make([]byte, 0, entry.UncompressedSize64+bytes.MinRead))
	_, err = data.ReadFrom(content)
	a.fail(err)
	return data.Bytes()
}

func (a *archive) parse(name string) (root *node) {
	for element, err := range streamXML(bytes.NewReader(a.read(name)), "") {
		if root = element; err != nil {
			a.fail(fmt.Errorf("%s: %w", name, err))
		}
	}
	return root
}

// part is one XML file of a document, with its links to others. One that is absent has no root and no links.
type part struct {
	*archive
	root  *node
	links []link
	byID  map[string]link
}

// link leads to another part, by its name in the archive, or to an address.
type link struct{ kind, target string }

// newPart reads a part's links, and not yet the part. The archive's own links go by the empty name.
func (a *archive) newPart(name string) part {
	p := part{archive: a, byID: map[string]link{}}
	dir, base := path.Split(name)
	list := dir + "_rels/" + base + ".rels"
	if a.entries[strings.ToLower(list)] == nil {
		return p
	}
	for found := range a.parse(list).all("Relationship") {
		l := link{path.Base(found.attr("Type")), found.attr("Target")}
		if found.attr("TargetMode") != "External" {
			if plain, err := url.PathUnescape(l.target); err == nil {
				l.target = plain
			}
			if !path.IsAbs(l.target) {
				l.target = path.Join("/", dir, l.target)
			}
			l.target = l.target[1:]
		}
		p.links, p.byID[found.attr("Id")] = append(p.links, l), l
	}
	return p
}

func (a *archive) open(name string) part {
	p := a.newPart(name)
	p.root = a.parse(name)
	return p
}

// follow opens the part that a link's id stands for.
func (p part) follow(id string) part { return p.open(p.byID[id].target) }

// linkedName returns the name of the first linked part of a kind, or nothing.
func (p part) linkedName(kind string) string {
	for _, l := range p.links {
		if l.kind == kind && p.entries[strings.ToLower(l.target)] != nil {
			return l.target
		}
	}
	return ""
}

// first opens that part, which may be absent.
func (p part) first(kind string) part {
	if name := p.linkedName(kind); name != "" {
		return p.open(name)
	}
	return part{archive: p.archive}
}

// linked adds where a hyperlink leads to its text.
func (p part) linked(text, id string) string {
	if l := p.byID[id]; l.kind == "hyperlink" && strings.TrimSpace(text) != "" && l.target != text {
		return "[" + text + "](" + l.target + ")"
	}
	return text
}
