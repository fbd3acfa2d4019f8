package download

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	// imageFile is where hyper-mcp's images have their module.
	imageFile       = "plugin.wasm"
	maxManifestSize = 4 << 20
	// maxUnpacked bounds the search through one layer of an image.
	maxUnpacked = 1 << 30
)

// wasmLayers are the media types of a layer that is a module: the CNCF's and hyper-mcp's, wasm-to-oci's, and solo.io's.
var wasmLayers = []string{"application/wasm", "application/vnd.wasm.content.layer.v1+wasm", "application/vnd.module.wasm.content.layer.v1+wasm"}

// registry is one repository. All that it returns has been checked against its digest.
type registry struct {
	*remote.Repository
	kinds Kinds
}

// pull resolves the tag once, so that what cosign checks is what is downloaded.
func pull(ctx context.Context, reference string, trust Trust, kinds Kinds) (File, error) {
	r, top, err := resolve(ctx, reference)
	if err != nil {
		return File{}, err
	}
	r.kinds = kinds
	if err := trust.verifyImage(ctx, fmt.Sprintf("%s/%s@%s", r.Reference.Registry, r.Reference.Repository, top.Digest), r.PlainHTTP); err != nil {
		return File{}, err
	}
	layers, err := r.layers(ctx, top)
	if err != nil {
		return File{}, err
	}
	return r.findPlugin(ctx, layers)
}

// resolve signs in as docker would. Only a registry on this machine may go without TLS.
func resolve(ctx context.Context, reference string) (r registry, top oci.Descriptor, err error) {
	if r.Repository, err = remote.NewRepository(reference); err != nil {
		return r, top, fmt.Errorf("%w; write oci://HOST/REPOSITORY:TAG", err)
	}
	logins, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return r, top, err
	}
	r.Client = &auth.Client{Client: newClient(), Cache: auth.NewCache(), Credential: credentials.Credential(logins)}
	top, err = r.Resolve(ctx, r.Reference.ReferenceOrDefault())
	if errors.Is(err, http.ErrSchemeMismatch) && isLoopback(r.Reference.Registry) {
		r.PlainHTTP = true
		top, err = r.Resolve(ctx, r.Reference.ReferenceOrDefault())
	}
	refusal, refused := errors.AsType[*errcode.ErrorResponse](err)
	switch {
	case errors.Is(err, errdef.ErrNotFound):
		err = errors.New("the registry has no such repository or tag")
	case errors.Is(err, auth.ErrBasicCredentialNotFound), refused && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		err = fmt.Errorf("the registry refuses access: check the name, or sign in with `docker login %s` or `cosign login`", r.Reference.Registry)
	}
	return r, top, err
}

func isLoopback(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (r registry) read(ctx context.Context, part oci.Descriptor, limit int64) ([]byte, error) {
	if part.Size > limit {
		return nil, tooLarge(limit)
	}
	data, err := content.FetchAll(ctx, r, part)
	if errors.Is(err, content.ErrMismatchedDigest) {
		return nil, fmt.Errorf("the registry's content is not what the digest %s names: it was changed or damaged", part.Digest)
	}
	return data, err
}

// layers reads a manifest, or the best one of an index.
func (r registry) layers(ctx context.Context, part oci.Descriptor) ([]oci.Descriptor, error) {
	const maxIndexes = 4
	for range maxIndexes {
		var manifest struct{ Layers, Manifests []oci.Descriptor }
		data, err := r.read(ctx, part, maxManifestSize)
		if err == nil {
			err = json.Unmarshal(data, &manifest)
		}
		if err != nil || len(manifest.Manifests) == 0 {
			return manifest.Layers, err
		}
		part = slices.MinFunc(manifest.Manifests, func(a, b oci.Descriptor) int { return platformRank(a) - platformRank(b) })
	}
	return nil, errors.New("its indexes are nested too deeply")
}

// platformRank does not depend on this machine, since a module runs anywhere. Docker lists attestations as "unknown".
func platformRank(manifest oci.Descriptor) int {
	switch platform := manifest.Platform; {
	case platform == nil || platform.Architecture == "wasm":
		return 0
	case platform.OS == "linux" && platform.Architecture == "amd64":
		return 1
	case platform.OS != "unknown":
		return 2
	}
	return 3
}

// findPlugin takes the one layer that is a plugin's file, or else an image's topmost /plugin.wasm.
func (r registry) findPlugin(ctx context.Context, layers []oci.Descriptor) (File, error) {
	files := slices.DeleteFunc(slices.Clone(layers), func(layer oci.Descriptor) bool { return r.extensionOf(layer) == "" })
	if len(files) > 1 {
		return File{}, fmt.Errorf("it holds %d files that could be the plugin, and must hold one", len(files))
	} else if len(files) == 1 {
		data, err := r.read(ctx, files[0], r.kinds.MaxSize)
		return File{r.extensionOf(files[0]), data}, err
	}
	for _, layer := range slices.Backward(layers) {
		if !strings.Contains(layer.MediaType, ".tar") || layer.Annotations[oci.AnnotationTitle] != "" { // oras calls any file a tar
			continue
		}
		data, err := r.read(ctx, layer, r.kinds.MaxSize)
		if err == nil {
			data, err = extract(data, layer.MediaType, r.kinds.MaxSize)
		}
		if err != nil || data != nil {
			return File{".wasm", data}, err
		}
	}
	return File{}, fmt.Errorf("it holds no plugin: that is a layer of the type application/wasm, one file that ends in %s, or an image with /%s",
		strings.Join(r.kinds.Extensions, ", "), imageFile)
}

// extensionOf is "" for a layer that is not a plugin's file.
func (r registry) extensionOf(layer oci.Descriptor) string {
	if slices.Contains(wasmLayers, layer.MediaType) {
		return ".wasm"
	}
	if extension := strings.ToLower(path.Ext(layer.Annotations[oci.AnnotationTitle])); slices.Contains(r.kinds.Extensions, extension) {
		return extension
	}
	return ""
}

// extract returns nil if an image's layer lacks the module.
func extract(layer []byte, mediaType string, limit int64) (module []byte, err error) {
	var unpacked io.Reader = bytes.NewReader(layer)
	switch {
	case strings.HasSuffix(mediaType, "gzip"):
		if unpacked, err = gzip.NewReader(unpacked); err != nil {
			return nil, fmt.Errorf("a layer is damaged: %w", err)
		}
	case !strings.HasSuffix(mediaType, ".tar"):
		return nil, fmt.Errorf("a layer of the type %q cannot be unpacked: push the image with gzip", mediaType)
	}
	for archive := tar.NewReader(io.LimitReader(unpacked, maxUnpacked)); ; {
		switch entry, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("a layer is damaged, or unpacks to more than %d GiB: %w", maxUnpacked>>30, err)
		case entry.Typeflag == tar.TypeReg && path.Join("/", entry.Name) == "/"+imageFile:
			return readAtMost(archive, limit)
		}
	}
}
