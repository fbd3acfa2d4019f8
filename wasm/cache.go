package wasm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/singleflight"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/sandbox"
	"mcp-agent/wasm/engine"
)

const (
	// MaxFileSize limits a plugin's file.
	MaxFileSize = 128 << 20

	moduleMagic   = "\x00asm"
	shapeFile     = "shape.json" // written last, so a folder that has it is complete
	compileTime   = 5 * time.Minute
	compileMemory = 4 << 30
	// unusedGrace gives other processes on the same state folder the time to leave a replaced module.
	unusedGrace = 10 * time.Minute
)

// cache holds a folder for each module, named by its hash: a copy of the module, its native code and its shape.
// Workers run the copy, so what was hashed is what runs, whatever happens to the plugin's file.
type cache struct {
	dir string
	// prepare makes the folder above dir.
	prepare   func() error
	compiling singleflight.Group
}

// module is a plugin's file as it was read.
type module struct {
	hash   string
	binary []byte
}

func readModule(path string) (module, error) {
	binary, err := readFile(path)
	if err != nil {
		return module{}, err
	}
	return module{digest(binary), binary}, checkHeader(binary)
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxFileSize:
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

func checkHeader(binary []byte) error {
	switch {
	case len(binary) < 8 || !bytes.HasPrefix(binary, []byte(moduleMagic)):
		return errors.New("it is not a WebAssembly binary; if it is still being copied, it will load when that ends")
	case binary[6] == 1:
		return errors.New("it is a WebAssembly component, and plugins are core modules: build for WASI preview 1 " +
			"(Rust: --target wasm32-wasip1; Go: GOOS=wasip1 GOARCH=wasm; TinyGo: -target=wasip1), " +
			"or start from `mcp-agent plugin new`")
	}
	return nil
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (c *cache) folder(hash string) string { return filepath.Join(c.dir, hash) }

// shape compiles the module, unless that has been done.
func (c *cache) shape(ctx context.Context, m module) (shape engine.Shape, err error) {
	data, err := os.ReadFile(filepath.Join(c.folder(m.hash), shapeFile))
	if err != nil {
		if data, err = c.compile(ctx, m); err != nil {
			return shape, err
		}
	}
	c.touch(m.hash)
	return shape, json.Unmarshal(data, &shape)
}

func (c *cache) compile(ctx context.Context, m module) ([]byte, error) {
	shape, err, _ := c.compiling.Do(m.hash, func() (any, error) {
		dir := c.folder(m.hash)
		if err := c.prepare(); err != nil {
			return nil, err
		}
		if err := config.WriteFile(filepath.Join(dir, engine.ModuleFile), m.binary); err != nil {
			return nil, err
		}
		worker, err := sandbox.Start(engine.CompilerKind, sandbox.Limits{Memory: compileMemory, Write: []string{dir}})
		if err != nil {
			return nil, err
		}
		defer worker.Close()
		ctx, cancel := context.WithTimeout(ctx, compileTime)
		defer cancel()
		shape, err := worker.Run(ctx, engine.Compile, []byte(dir), nil)
		if err != nil {
			return nil, fmt.Errorf("it cannot be compiled, and may be damaged or only partly copied: %w", err)
		}
		return shape, config.WriteFile(filepath.Join(dir, shapeFile), shape)
	})
	if err != nil {
		return nil, err
	}
	return shape.([]byte), nil
}

// repair compiles a module again: its folder is gone or damaged, or was made for another CPU or version.
func (c *cache) repair(ctx context.Context, hash, original string) error {
	for _, path := range []string{filepath.Join(c.folder(hash), engine.ModuleFile), original} {
		m, err := readModule(path)
		if err != nil || m.hash != hash {
			continue
		}
		if _, err := c.compile(ctx, m); err == nil {
			return nil
		}
		native, _ := filepath.Glob(filepath.Join(c.folder(hash), "wazero-*")) // at worst there is no match
		for _, dir := range native {
			_ = os.RemoveAll(dir) // compiling reports what is still in its way
		}
		_, err = c.compile(ctx, m)
		return err
	}
	return errCacheGone
}

var errCacheGone = errors.New("its cache is gone and its file has changed since it was loaded")

// touch restarts the grace of a module's folder.
func (c *cache) touch(hash string) {
	_ = os.Chtimes(c.folder(hash), time.Time{}, time.Now()) // a folder that is gone needs no grace
}

// prune removes the modules that no plugin has used for a while.
func (c *cache) prune(used map[string]bool) {
	entries, _ := os.ReadDir(c.dir) // whatever stays is tried again next time
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && entry.IsDir() && !used[entry.Name()] && time.Since(info.ModTime()) > unusedGrace {
			_ = os.RemoveAll(c.folder(entry.Name()))
		}
	}
}
