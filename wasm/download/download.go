// Package download gets a plugin's file from an OCI registry, an https address or a path, and has cosign check its signature.
// It runs none of the file, and leaves nothing on disk.
package download

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// timeLimit is for a whole download, with its signature.
const timeLimit = 10 * time.Minute

// Source says where a file is, and who must have signed it.
type Source struct {
	// Address is oci://HOST/REPOSITORY[:TAG|@DIGEST], an https address, or a path.
	Address string
	Trust
}

// Kinds says what can be a plugin.
type Kinds struct {
	// Extensions are those of the files to look for in an OCI artifact.
	Extensions []string
	MaxSize    int64
}

// File is what a Source held.
type File struct {
	// Extension is that of its name, in lower case. It is ".wasm" for any WebAssembly binary.
	Extension string
	Content   []byte
}

// IsPath reports whether an address is a file's on this machine.
func IsPath(address string) bool { return !strings.Contains(address, "://") }

// Name suggests a name for the plugin: that of the repository or the file.
func (s Source) Name() string {
	name := filepath.Base(s.Address)
	if u, err := url.Parse(s.Address); err == nil && !IsPath(s.Address) {
		if name = path.Base(u.Path); u.Scheme == "oci" {
			name, _, _ = strings.Cut(strings.ReplaceAll(name, "@", ":"), ":")
		}
	}
	return strings.TrimSuffix(name, path.Ext(name))
}

// String leaves out the parts of an address that may be secret.
func (s Source) String() string {
	if IsPath(s.Address) {
		return s.Address
	}
	u, err := url.Parse(s.Address)
	if err != nil {
		return "the address"
	}
	u.User, u.RawQuery, u.Fragment = nil, "", ""
	return u.String()
}

// Get returns the file only if it has the signature that the source asks for.
func Get(ctx context.Context, s Source, kinds Kinds) (file File, err error) {
	if err := s.Check(); err != nil {
		return file, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if reference, isOCI := strings.CutPrefix(s.Address, "oci://"); isOCI {
		file, err = pull(ctx, reference, s.Trust, kinds)
	} else {
		file, err = getFile(ctx, s, kinds.MaxSize)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // without the address, whose query may be secret
	}
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", s, err)
	}
	if bytes.HasPrefix(file.Content, []byte("\x00asm")) {
		file.Extension = ".wasm"
	}
	return file, nil
}

// opener opens the file whose name is the source's with a suffix. A missing one matches fs.ErrNotExist.
type opener func(suffix string) (io.ReadCloser, error)

func getFile(ctx context.Context, s Source, limit int64) (File, error) {
	name, open := s.Address, opener(func(suffix string) (io.ReadCloser, error) { return openRegular(s.Address + suffix) })
	if !IsPath(s.Address) {
		u, err := url.Parse(s.Address)
		if err != nil || u.Scheme != "https" {
			return File{}, errors.New("a plugin comes from oci://HOST/REPOSITORY:TAG, an https:// address or a path")
		}
		name, open = u.Path, func(suffix string) (io.ReadCloser, error) { return openURL(ctx, *u, suffix) }
	}
	content, err := open.read("", limit)
	if err == nil {
		err = s.verifyFile(ctx, content, open)
	}
	return File{strings.ToLower(filepath.Ext(name)), content}, err
}

func (open opener) read(suffix string, limit int64) ([]byte, error) {
	file, err := open(suffix)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return readAtMost(file, limit)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge(limit)
	}
	return content, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

func openRegular(path string) (io.ReadCloser, error) {
	info, err := os.Stat(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file: give the plugin's .wasm, .js or .ts file")
	}
	return os.Open(path)
}

// newClient follows no redirect from https to http.
func newClient() *http.Client {
	const maxRedirects = 10
	return &http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		switch {
		case next.URL.Scheme != "https" && earlier[len(earlier)-1].URL.Scheme == "https":
			return errors.New("it redirects to an address without https")
		case len(earlier) >= maxRedirects:
			return errors.New("it redirects too often")
		}
		return nil
	}}
}

// statusError is an answer other than 200.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Is counts 403 as missing, since that is what a bucket that may not be listed answers.
func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && (e == http.StatusNotFound || e == http.StatusForbidden)
}

func openURL(ctx context.Context, u url.URL, suffix string) (io.ReadCloser, error) {
	if u.Path += suffix; u.RawPath != "" {
		u.RawPath += suffix
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := newClient().Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response.Body, nil
}
