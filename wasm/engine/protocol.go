// Package engine runs WebAssembly modules on wazero, inside a worker process.
//
// A running guest cannot be interrupted and stalls the garbage collector, so a worker holds one module and runs one
// call at a time; its parent ends a call by killing it. The engine holds no rights: files, requests and the agent's
// API are calls to the parent, which decides.
package engine

import (
	"io/fs"

	"github.com/tetratelabs/wazero/experimental/sys"
)

// The kinds of worker. The compile cache holds native code, so the kind that writes it never runs a guest.
const (
	CompilerKind = "wasm-compiler"
	RunnerKind   = "wasm-runner"
)

// ModuleFile is the module's name in its cache folder.
const ModuleFile = "module.wasm"

// The methods of the workers' jobs.
const (
	// Compile takes the path of a cache folder, fills it, and answers a Shape.
	Compile = "compile"
	// Start runs a WASI program. It takes the arguments as a line of JSON, then standard input.
	Start = "start"
	// CallPrefix and an export's name make the method that calls an Extism function.
	CallPrefix = "call:"
)

// The calls that a runner makes to its parent.
const (
	HostSetup  = "setup"   // once, in a runner's first job; answers a Setup
	HostLoaded = "loaded"  // after that, when the guest is about to run
	HostAgent  = "agent"   // the guest's own {"call", "args"}; answers the result as JSON
	HostFile   = "file"    // FileRequest; answers a FileAnswer
	HostHTTP   = "http"    // HTTPRequest; answers an HTTPAnswer
	HostLog    = "log"     // LogLine
	HostVarGet = "var.get" // the name; answers the value
	HostVarSet = "var.set" // Variable
	// HostMCPPrefix and an import's name make the call for one of hyper-mcp's host functions, with the guest's JSON.
	HostMCPPrefix = "mcp:"
)

const (
	maxPrinted = 8 << 20
	// MaxMessage bounds a call's result, a fetched body and a written file.
	MaxMessage = 32 << 20
)

// Setup is what a runner needs to know of its plugin.
type Setup struct {
	Name       string
	Dir        string // the cache folder
	Memory     int64
	Config     map[string]string
	Persistent bool
}

// Shape is what a module imports and exports.
type Shape struct {
	// Program is set for a module that exports _start.
	Program bool `json:"program,omitempty"`
	// Extism is set for one that imports any of Extism's functions.
	Extism bool `json:"extism,omitempty"`
	// Functions are the exports that can be called as Extism functions.
	Functions []string `json:"functions,omitempty"`
	// Imports are all that it imports, as MODULE.NAME, and Missing those that the engine does not provide.
	Imports []string `json:"imports,omitempty"`
	Missing []string `json:"missing,omitempty"`
}

// Variable is an Extism variable. A nil Value removes it.
type Variable struct {
	Name  string
	Value []byte
}

// LogLine is one line of a guest's log, at a log/slog level.
type LogLine struct {
	Level int
	Text  string
}

// HTTPRequest is Extism's request, with its body.
type HTTPRequest struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// HTTPAnswer is the response to an HTTPRequest.
type HTTPAnswer struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// FileOp is what a FileRequest asks for.
type FileOp string

// The operations on files.
const (
	FileStat     FileOp = "stat"
	FileLstat    FileOp = "lstat"    // of the entry itself, even if it is a link
	FileReadlink FileOp = "readlink" // answers the target as Data
	FileList     FileOp = "list"
	FileRead     FileOp = "read"   // a piece, from Offset
	FileOpen     FileOp = "open"   // for writing, with Flag: creates the file if Flag says so, and answers as FileStat does
	FileWrite    FileOp = "write"  // replaces the content with Data
	FileAppend   FileOp = "append" // Data
	FileMkdir    FileOp = "mkdir"
	FileRemove   FileOp = "remove"
	FileRename   FileOp = "rename" // to To
)

// FileRequest is one operation on a path as the guest sees it, without the leading slash, or on a FileAnswer's Path.
type FileRequest struct {
	Op     FileOp
	Path   string
	To     string    `json:",omitempty"`
	Flag   sys.Oflag `json:",omitempty"`
	Offset int64     `json:",omitempty"`
	Data   []byte    `json:",omitempty"`
}

// FileAnswer is the outcome of a FileRequest.
type FileAnswer struct {
	Errno sys.Errno `json:",omitempty"`
	// Path is the real, absolute path, with forward slashes. FileStat and FileLstat give it, even if nothing is there yet.
	Path    string     `json:",omitempty"`
	Info    FileInfo   `json:",omitzero"`
	Entries []FileInfo `json:",omitempty"`
	Data    []byte     `json:",omitempty"`
}

// FileInfo describes a file or a folder.
type FileInfo struct {
	Name     string
	Mode     fs.FileMode
	Size     int64
	Modified int64 // in nanoseconds since 1970
}
