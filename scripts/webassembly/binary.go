package webassembly

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/tetratelabs/wazero/api"
)

const header = "\x00asm\x01\x00\x00\x00"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	_ // elements
	sectionCode
)

// The kinds of import and export.
const (
	kindFunction = iota
	kindTable
	kindMemory
	kindGlobal
	kindTag
)

var kindNames = [...]string{"function", "table", "memory", "global", "tag"}

// The types of value that wazero's API has no name for.
const (
	typeV128    api.ValueType = 0x7b
	typeFuncref api.ValueType = 0x70
	typeExnref  api.ValueType = 0x69
)

// signature is a function's type. Each byte is an api.ValueType.
type signature struct{ params, results string }

// shape is what wazero's API does not tell of a module.
type shape struct {
	types   []signature
	imports []imported
	exports []exported
	custom  []customSection
	// tables has the type of each table's elements, the imported ones first.
	tables []api.ValueType
	// pages is the initial size of the module's own memory.
	pages uint32
	// start is the name under which prepare has exported the start function, or "".
	start string
}

type imported struct {
	module, name string
	kind         byte
	signature    signature     // of a function
	valueType    api.ValueType // of a global
	mutable      bool
	// description is the import's kind and type, as encoded.
	description []byte
}

type exported struct {
	name  string
	kind  byte
	index uint32
}

type customSection struct {
	name string
	data []byte
}

type rawSection struct {
	id   byte
	body []byte
}

// prepare reads a module's shape, and returns the module with two changes. It leaves validation to wazero.
//
// Each import has its index as its module and its name, since wazero takes all imports of one module from one instance.
// And the start function is an export instead, so that no code runs before the instance is held.
func prepare(module []byte) (*shape, []byte, error) {
	if !bytes.HasPrefix(module, []byte(header)) {
		if bytes.HasPrefix(module, []byte(header[:4])) && len(module) >= len(header) && module[6] == 1 {
			return nil, nil, errors.New("components are not available in this sandbox: build a core module")
		}
		return nil, nil, errors.New("the bytes are not a WebAssembly module")
	}
	s, r := &shape{}, &reader{data: module[len(header):]}
	var sections []rawSection
	var start []byte
	for len(r.data) > 0 && r.err == nil {
		next := rawSection{r.byte(), r.sized()}
		body := &reader{data: next.body}
		s.read(next.id, body)
		if r.fail(body.err); next.id == sectionStart && start == nil {
			start = next.body
			if !slices.ContainsFunc(sections, func(s rawSection) bool { return s.id == sectionExport }) {
				sections = append(sections, rawSection{id: sectionExport})
			}
		} else if next.id != sectionCustom {
			sections = append(sections, next)
		}
	}
	if r.err != nil {
		return nil, nil, r.err
	}
	changed := append(make([]byte, 0, len(module)), header...)
	for _, kept := range sections {
		switch {
		case kept.id == sectionImport:
			changed = append(changed, s.numberedImports()...)
		case kept.id == sectionExport && start != nil:
			changed = append(changed, s.exportsWithStart(start)...)
		default:
			changed = append(append(append(changed, kept.id), number(len(kept.body))...), kept.body...)
		}
	}
	return s, changed, nil
}

func (s *shape) numberedImports() []byte {
	entries := make([][]byte, len(s.imports))
	for i, wanted := range s.imports {
		entries[i] = importEntry(strconv.Itoa(i), strconv.Itoa(i), wanted.description...)
	}
	return section(sectionImport, entries...)
}

func (s *shape) exportsWithStart(index []byte) []byte {
	var entries [][]byte
	longest := ""
	for _, e := range s.exports {
		if entries = append(entries, exportEntry(e.name, e.kind, int(e.index))); len(e.name) > len(longest) {
			longest = e.name
		}
	}
	s.start = longest + " start" // so it is not the name of another
	return section(sectionExport, append(entries, slices.Concat(sized(s.start), []byte{kindFunction}, index))...)
}

func (s *shape) read(id byte, r *reader) {
	switch id {
	case sectionCustom:
		s.custom = append(s.custom, customSection{r.name(), bytes.Clone(r.data)})
	case sectionType:
		r.each(func() { s.types = append(s.types, r.signature()) })
	case sectionImport:
		r.each(func() { s.imports = append(s.imports, s.readImport(r)) })
	case sectionTable:
		r.each(func() { s.readTable(r) })
	case sectionMemory:
		r.each(func() { s.pages = r.limits() })
	case sectionExport:
		r.each(func() { s.exports = append(s.exports, exported{r.name(), r.kind(), r.number()}) })
	case sectionStart:
		r.number()
		r.end()
	}
}

func (s *shape) readImport(r *reader) imported {
	wanted := imported{module: r.name(), name: r.name()}
	description := r.data
	switch wanted.kind = r.kind(); wanted.kind {
	case kindFunction:
		if index := r.number(); uint64(index) < uint64(len(s.types)) {
			wanted.signature = s.types[index]
		}
	case kindTable:
		s.readTable(r)
	case kindMemory:
		r.limits()
	case kindGlobal:
		wanted.valueType, wanted.mutable = r.valueType(), r.byte() == 1
	case kindTag:
		r.byte()
		r.number()
	}
	wanted.description = bytes.Clone(description[:len(description)-len(r.data)])
	return wanted
}

func (s *shape) readTable(r *reader) {
	s.tables = append(s.tables, r.valueType())
	r.limits()
}

var (
	errTruncated = errors.New("the module is cut short or damaged")
	errTypedRefs = errors.New("garbage-collected types and typed references are not available in this sandbox: build the module without them")
	errShared    = errors.New("shared memory and threads are not available in this sandbox: use a build for one thread")
)

// reader decodes the binary format. After its first error it gives zeros.
type reader struct {
	data []byte
	err  error
}

func (r *reader) fail(err error) {
	if err != nil && r.err == nil {
		r.data, r.err = nil, err
	}
}

func (r *reader) end() {
	if len(r.data) > 0 {
		r.fail(errTruncated)
	}
}

func (r *reader) take(size uint32) []byte {
	if uint64(size) > uint64(len(r.data)) {
		r.fail(errTruncated)
		return nil
	}
	taken := r.data[:size]
	r.data = r.data[size:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) number() uint32 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 || size > binary.MaxVarintLen32 || n > math.MaxUint32 {
		r.fail(errTruncated)
		return 0
	}
	r.data = r.data[size:]
	return uint32(n)
}

func (r *reader) sized() []byte { return r.take(r.number()) }

func (r *reader) name() string {
	name := r.sized()
	if !utf8.Valid(name) {
		r.fail(errors.New("a name in the module is not UTF-8"))
	}
	return string(name)
}

// each reads all the entries of a section.
func (r *reader) each(entry func()) {
	for count := r.number(); count > 0 && r.err == nil; count-- {
		entry()
	}
	r.end()
}

func (r *reader) kind() byte {
	kind := r.byte()
	if int(kind) >= len(kindNames) {
		r.fail(fmt.Errorf("an import or export is of the unknown kind %d", kind))
	}
	return kind
}

func (r *reader) valueType() api.ValueType {
	valueType := r.byte()
	if !crosses(valueType) && valueType != typeV128 && valueType != typeExnref {
		r.fail(errTypedRefs)
	}
	return valueType
}

func (r *reader) signature() signature {
	if r.byte() != functionForm {
		r.fail(errTypedRefs)
	}
	list := func() string {
		var types []byte
		for count := r.number(); count > 0 && r.err == nil; count-- {
			types = append(types, r.valueType())
		}
		return string(types)
	}
	return signature{list(), list()}
}

// limits reads those of a memory or a table, and returns the lower one.
func (r *reader) limits() uint32 {
	const hasMaximum, shared, wide = 1, 2, 4
	flags := r.byte()
	if flags&shared != 0 {
		r.fail(errShared)
	} else if flags&wide != 0 {
		r.fail(errors.New("64-bit memories and tables are not available in this sandbox: build for wasm32"))
	}
	initial := r.number()
	if flags&hasMaximum != 0 {
		r.number()
	}
	return initial
}
