package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/crypto/bcrypt"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"mcp-agent/testdata/harness"
)

// publisher has cosign's keys, in a folder of its own.
type publisher struct {
	*harness.Folder
	t *testing.T
}

// newPublisher makes the pairs of keys NAME.key and NAME.pub.
func newPublisher(t *testing.T, keys ...string) publisher {
	p := publisher{harness.NewFolder(t, nil), t}
	p.Env = append(p.Env, "COSIGN_PASSWORD=")
	p.Env = append(p.Env, noOutsideHosts(t)...)
	for _, name := range keys {
		p.cosign("generate-key-pair", "--output-key-prefix="+name)
	}
	return p
}

// noOutsideHosts returns variables that send every request which is not for loopback to a proxy that fails the test.
func noOutsideHosts(t *testing.T) []string {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a request was meant for %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return []string{"HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL, "TUF_MIRROR=" + proxy.URL}
}

func (p publisher) cosign(args ...string) {
	p.t.Helper()
	cmd := exec.Command(harness.Need(p.t, "cosign"), args...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("cosign %q: %v\n%s", args, err, output)
	}
}

// sign runs sign or sign-blob with a key alone, and no service of Sigstore.
func (p publisher) sign(command, key string, args ...string) {
	p.t.Helper()
	p.cosign(slices.Concat([]string{command, "--key=" + key + ".key", "--yes", "--use-signing-config=false", "--tlog-upload=false"}, args)...)
}

// ociRegistry is a running docker-registry. It admits only ada, whose password is lovelace.
type ociRegistry struct {
	t          *testing.T
	host, data string
}

func startRegistry(t *testing.T) ociRegistry {
	program, f := harness.Need(t, "docker-registry"), harness.NewFolder(t, nil)
	r := ociRegistry{t, fmt.Sprint("127.0.0.1:", harness.FreePort(t)), f.Path("data")}
	password, err := bcrypt.GenerateFromPassword([]byte("lovelace"), bcrypt.MinCost)
	harness.Check(t, err)
	f.Write("users", "ada:"+string(password))
	f.Write("config.yml", fmt.Sprintf("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\nhttp: {addr: %q}\n"+
		"storage: {filesystem: {rootdirectory: %q}}\nauth: {htpasswd: {realm: test, path: %q}}\n", r.host, r.data, f.Path("users")))
	cmd := exec.Command(program, "serve", f.Path("config.yml"))
	cmd.Env = f.Env
	harness.Start(t, cmd).Until("the registry to answer", func() bool {
		response, err := http.Get("http://" + r.host + "/v2/")
		return err == nil && response.Body.Close() == nil
	})
	return r
}

// login writes what `docker login` would.
func (r ociRegistry) login(f *harness.Folder) {
	f.Write("docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": "YWRhOmxvdmVsYWNl"}}}`, r.host))
	f.Env = append(f.Env, "DOCKER_CONFIG="+f.Path("docker"))
}

// blobPath is where the registry keeps a blob.
func (r ociRegistry) blobPath(blob oci.Descriptor) string {
	hash := blob.Digest.Encoded()
	return filepath.Join(r.data, "docker/registry/v2/blobs/sha256", hash[:2], hash, "data")
}

// ociRepository pushes to one repository.
type ociRepository struct {
	*remote.Repository
	t *testing.T
}

func (r ociRegistry) repository(name string) ociRepository {
	repository, err := remote.NewRepository(r.host + "/" + name)
	harness.Check(r.t, err)
	repository.PlainHTTP = true
	repository.Client = &auth.Client{Cache: auth.NewCache(), Credential: auth.StaticCredential(r.host, auth.Credential{Username: "ada", Password: "lovelace"})}
	return ociRepository{repository, r.t}
}

func (r ociRepository) address(tag string) string { return "oci://" + r.Reference.String() + ":" + tag }

func (r ociRepository) byDigest(part oci.Descriptor) string {
	return r.Reference.String() + "@" + part.Digest.String()
}

// blob pushes a layer or a config. The title may be empty.
func (r ociRepository) blob(mediaType, title string, content []byte) oci.Descriptor {
	blob, err := oras.PushBytes(r.t.Context(), r, mediaType, content)
	harness.Check(r.t, err)
	if title != "" {
		blob.Annotations = map[string]string{oci.AnnotationTitle: title}
	}
	return blob
}

func (r ociRepository) tag(tag, mediaType string, fields map[string]any) oci.Descriptor {
	fields["schemaVersion"], fields["mediaType"] = 2, mediaType
	manifest, err := oras.TagBytes(r.t.Context(), r, mediaType, []byte(harness.JSON(fields)), tag)
	harness.Check(r.t, err)
	return manifest
}

// artifact pushes what `oras push --artifact-type` does for hyper-mcp.
func (r ociRepository) artifact(tag string, layers ...oci.Descriptor) oci.Descriptor {
	return r.tag(tag, oci.MediaTypeImageManifest, map[string]any{
		"artifactType": "application/vnd.hyper-mcp.plugin.v2", "config": r.blob(oci.MediaTypeEmptyJSON, "", []byte("{}")), "layers": layers,
	})
}

// image pushes what `docker push` does, with one file in each layer.
func (r ociRepository) image(tag string, namesAndContents ...string) oci.Descriptor {
	var layers []oci.Descriptor
	for file := range slices.Chunk(namesAndContents, 2) {
		var layer bytes.Buffer
		packed := gzip.NewWriter(&layer)
		archive := tar.NewWriter(packed)
		harness.Check(r.t, archive.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o644}))
		_, err := archive.Write([]byte(file[1]))
		harness.Check(r.t, errors.Join(err, archive.Close(), packed.Close()))
		layers = append(layers, r.blob("application/vnd.docker.image.rootfs.diff.tar.gzip", "", layer.Bytes()))
	}
	return r.tag(tag, "application/vnd.docker.distribution.manifest.v2+json", map[string]any{
		"config": r.blob("application/vnd.docker.container.image.v1+json", "", []byte("{}")), "layers": layers,
	})
}
