package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"mcp-agent/testdata/harness"
	"mcp-agent/wasm/testdata/guests"
)

// answering returns a plugin whose tool run answers the text.
func answering(text string) []byte { return guests.Tiny(guests.Answer(text)) }

func answeringScript(text string) string {
	return fmt.Sprintf(`tool('run', { description: 'Answers.', readOnly: true }, () => %q)`, text)
}

func installerFolder(t *testing.T, files harness.Files) *harness.Folder {
	f := harness.NewFolder(t, files)
	f.Env = append(f.Env, noOutsideHosts(t)...)
	return f
}

// mustSaveNothing runs a command that must fail, and leave every file and folder as it was.
func mustSaveNothing(t *testing.T, f *harness.Folder, code int, want string, args ...string) {
	t.Helper()
	contents := func() map[string]string {
		all := map[string]string{}
		harness.Check(t, filepath.WalkDir(f.Dir, func(path string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(path) // a folder has none
			all[path] = string(content)
			return err
		}))
		return all
	}
	before := contents()
	wantFailure(t, f.Run(append([]string{"plugin"}, args...)...), code, want)
	if after := contents(); !maps.Equal(before, after) {
		t.Errorf("plugin %q changed the folder", args)
	}
}

func TestInstallingASignedPluginFromARegistry(t *testing.T) {
	t.Parallel()
	registry, author, f := startRegistry(t), newPublisher(t, "right", "wrong"), installerFolder(t, nil)
	registry.login(author.Folder)
	repository, key := registry.repository("tools/hello"), author.Path("right.pub")
	address := repository.address("1")
	publish := func(text string) (layer, manifest oci.Descriptor) {
		layer = repository.blob("application/wasm", "plugin.wasm", answering(text))
		return layer, repository.artifact("1", layer)
	}
	layer, manifest := publish("one")
	author.sign("sign", "right", repository.byDigest(manifest))

	mustSaveNothing(t, f, 1, "docker login "+registry.host, "install", address, "--key", key)
	registry.login(f)
	mustSaveNothing(t, f, 1, "its signature does not verify", "install", address, "--key", author.Path("wrong.pub"))
	harness.Check(t, os.WriteFile(registry.blobPath(layer), answering("bad"), 0o600))
	mustSaveNothing(t, f, 1, "it was changed or damaged", "install", address, "--key", key)
	harness.Check(t, os.WriteFile(registry.blobPath(layer), answering("one"), 0o600))

	pin := fmt.Sprintf("%x", sha256.Sum256(answering("one")))
	mustHold(t, f.Output("plugin", "install", address, "--key", key), "run: Calls the function run of the plugin hello", "extism:host/env.output_set", pin, "signed with the key")
	mustHold(t, f.Read("mcp-agent.toml"), "[plugins.hello]", `sha256 = "`+pin, address)
	mustHold(t, f.Output("plugin", "list"), "no grants, pinned")
	mustEqual(t, "the answer", f.Output("call", "hello.run"), "one")
	mustEqual(t, "an update", f.Output("plugin", "update"), "hello is up to date.")

	// The tag moves to another layer, which nobody has signed, and then the wrong key has.
	f.Output("plugin", "grant", "hello", "--send")
	_, manifest = publish("two")
	mustSaveNothing(t, f, 1, "its signature does not verify", "update", "hello")
	author.sign("sign", "wrong", repository.byDigest(manifest))
	mustSaveNothing(t, f, 1, "its signature does not verify", "update", "hello", repository.address("1"))
	mustHold(t, f.Output("plugin", "update", "hello", "--key", author.Path("wrong.pub")), "Updated", "hello: send, pinned")
	mustEqual(t, "the answer", f.Output("call", "hello.run"), "two")

	// cosign 2 stores a signature in another way.
	_, manifest = publish("three")
	author.sign("sign", "wrong", "--new-bundle-format=false", repository.byDigest(manifest))
	f.Output("plugin", "update")
	mustEqual(t, "the answer", f.Output("call", "hello.run"), "three")

	f.Output("plugin", "remove", "hello")
	mustEqual(t, "the config", f.Read("mcp-agent.toml"), "")
	mustEqual(t, "the list", f.Output("plugin", "list", "--json"), "")
}

func TestInstallingEachLayoutOfARegistry(t *testing.T) {
	t.Parallel()
	registry, f := startRegistry(t), installerFolder(t, nil)
	registry.login(f)
	r := registry.repository("layouts")
	readme := r.blob(oci.MediaTypeImageLayer, "README.md", []byte("# Hello"))
	r.tag("cncf", oci.MediaTypeImageManifest, map[string]any{
		"config": r.blob("application/vnd.wasm.config.v0+json", "", []byte("{}")), "layers": []any{r.blob("application/wasm", "", answering("cncf"))},
	})
	script := r.blob(oci.MediaTypeImageLayer, "hello.ts", []byte(answeringScript("script")))
	r.artifact("script", readme, script)
	r.image("image", "plugin.wasm", string(answering("old")), "./plugin.wasm", string(answering("image")), "etc/motd", "hello")
	attestation, wanted := r.image("empty", "note", "hello"), r.image("latest", "plugin.wasm", string(answering("index")))
	attestation.Platform, wanted.Platform = &oci.Platform{OS: "unknown", Architecture: "unknown"}, &oci.Platform{OS: "linux", Architecture: "arm64"}
	r.tag("index", oci.MediaTypeImageIndex, map[string]any{"manifests": []any{attestation, wanted}})
	for _, layout := range []string{"cncf", "script", "image", "index"} {
		mustHold(t, f.Output("plugin", "install", r.address(layout), "--name", layout), "No signature was checked")
		mustEqual(t, "the answer", f.Output("call", layout+".run"), layout)
	}
	for _, address := range []string{r.byDigest(wanted), r.Reference.String()} {
		f.Output("plugin", "install", "oci://"+address)
		mustEqual(t, "the answer", f.Output("call", "layouts.run"), "index")
		f.Output("plugin", "remove", "layouts")
	}

	r.artifact("two", script, r.blob("application/wasm", "", answering("other")))
	r.artifact("text", readme)
	r.artifact("damaged", r.blob("application/wasm", "", answering("cut")[:30]))
	for tag, want := range map[string]string{
		"two": "2 files that could be the plugin", "text": "it holds no plugin", "empty": "it holds no plugin",
		"damaged": "it cannot be compiled", "missing": "no such repository or tag",
	} {
		mustSaveNothing(t, f, 1, want, "install", r.address(tag))
	}
}

func TestInstallingASignedFile(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes a certificate from SSL_CERT_FILE")
	}
	author, f := newPublisher(t, "right", "wrong"), installerFolder(t, nil)
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir(author.Dir)))
	site := httptest.NewTLSServer(routes)
	defer site.Close()
	routes.Handle("/down.js", http.RedirectHandler(strings.Replace(site.URL, "https", "http", 1)+"/hello.js", http.StatusFound))
	author.Write("site.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw})))
	f.Env = append(f.Env, "SSL_CERT_FILE="+author.Path("site.pem"))
	address, key := site.URL+"/hello.js?token=hush", author.Path("right.pub")

	author.Write("hello.js", answeringScript("one"))
	mustSaveNothing(t, f, 1, "it has no signature", "install", address, "--key", key)
	author.sign("sign-blob", "right", "--bundle=hello.js.sigstore.json", "hello.js")
	mustSaveNothing(t, f, 1, "does not verify", "install", address, "--key", author.Path("wrong.pub"))
	if printed := f.Output("plugin", "install", address, "--key", key); strings.Contains(printed, "hush") {
		t.Errorf("the token is in %q", printed)
	}
	mustEqual(t, "the answer", f.Output("call", "hello.run"), "one")
	author.Write("hello.js", answeringScript("two"))
	mustSaveNothing(t, f, 1, "does not verify", "update", "hello")

	// A bundle of the older kind names the key that made it, which must count for nothing.
	author.sign("sign-blob", "wrong", "--new-bundle-format=false", "--output-signature=hello.js.sig", "hello.js")
	author.Write("hello.js.sigstore.json", harness.JSON(map[string]string{
		"base64Signature": author.Read("hello.js.sig"), "cert": base64.StdEncoding.EncodeToString([]byte(author.Read("wrong.pub"))),
	}))
	mustSaveNothing(t, f, 1, "is not a Sigstore bundle", "update", "hello")
	harness.Check(t, os.Remove(author.Path("hello.js.sigstore.json")))
	mustSaveNothing(t, f, 1, "does not verify", "update", "hello", author.Path("hello.js"))
	f.Output("plugin", "update", "hello", author.Path("hello.js"), "--key", author.Path("wrong.pub"))
	mustEqual(t, "the answer", f.Output("call", "hello.run"), "two")

	mustSaveNothing(t, f, 1, "404 Not Found", "install", site.URL+"/missing.wasm")
	mustSaveNothing(t, f, 1, "redirects to an address without https", "install", site.URL+"/down.js")
	mustSaveNothing(t, f, 1, "an https:// address or a path", "install", strings.Replace(site.URL, "https", "http", 1)+"/other.js")
	mustSaveNothing(t, f, 2, "one public key", "install", address, "--key", author.Path("right.key"))
}

// A keyless signature needs Sigstore's services, so a script stands in for cosign here.
func TestASignerIsPassedToCosignWhole(t *testing.T) {
	t.Parallel()
	harness.Need(t, "sh")
	tools := harness.NewFolder(t, harness.Files{"cosign": "#!/bin/sh\necho \"$* [$API_KEY]\" >&2; exit 1"})
	harness.Check(t, os.Chmod(tools.Path("cosign"), 0o700))
	f := installerFolder(t, harness.Files{"hello.js": answeringScript("one"), "hello.js.sigstore.json": `{"mediaType": ""}`})
	f.Env = append(f.Env, "API_KEY=hush", "PATH="+tools.Dir)
	mustSaveNothing(t, f, 1, `verify-blob --certificate-identity-regexp=^https://github\.com/ada/hello/.*$ `+
		"--certificate-oidc-issuer=https://token.actions.githubusercontent.com --new-bundle-format --bundle=bundle file []",
		"install", "hello.js", "--signer", "https://github.com/ada/hello/*")
	mustSaveNothing(t, f, 1, `=^ada@example\.com$ --certificate-oidc-issuer=https://login.example `,
		"install", "hello.js", "--signer", "ada@example.com", "--issuer", "https://login.example")
	mustSaveNothing(t, f, 2, "needs the issuer", "install", "hello.js", "--signer", "ada@example.com")
	mustSaveNothing(t, f, 2, "no signature would be checked", "install", "hello.js", "--signer", "")
	harness.Check(t, os.Remove(tools.Path("cosign")))
	mustSaveNothing(t, f, 1, "needs the program cosign", "install", "hello.js", "--signer", "https://gitlab.com/ada/*")
}

func TestInstallingFromAPathBesideARunningAgent(t *testing.T) {
	t.Parallel()
	f := harness.NewAutopilot(t, harness.Files{
		"autopilot.js":               "on('webhook.x', () => tools.hello.run().catch(() => 'gone'))",
		"dist/hello.wasm":            string(answering("one")),
		"dist/hello.ts":              "import word from 'word'\ntool('run', { description: 'Answers.', readOnly: true }, () => word)",
		"node_modules/word/index.js": "export default 'two'",
	})
	before := f.Read("mcp-agent.toml")
	agent := f.Start()
	answers := func(want string) {
		t.Helper()
		agent.Until("the answer "+want, func() bool { return bytes.Contains(f.WaitEvent(f.Post("x", `{}`), "done").Result, []byte(want)) })
	}
	f.Output("plugin", "install", "dist/hello.wasm")
	mustHold(t, f.Read("mcp-agent.toml"), `source = "dist/hello.wasm"`)
	answers("one")
	mustHold(t, f.Output("plugin", "update", "hello", "dist/hello.ts"), "imports:\n  word\n")
	answers("two")
	harness.Check(t, os.Remove(f.Path("plugins/hello.ts")))
	answers("gone")
	elsewhere := f.Command("--config-file", f.Path("mcp-agent.toml"), "plugin", "update")
	elsewhere.Dir = t.TempDir()
	mustHold(t, harness.Start(t, elsewhere).Wait().Stdout, "Updated")
	answers("two")
	f.Output("plugin", "remove", "hello")
	answers("gone")
	mustEqual(t, "the config", strings.TrimSpace(f.Read("mcp-agent.toml")), strings.TrimSpace(before))
}

func TestWhatInstallUpdateAndRemoveRefuse(t *testing.T) {
	t.Parallel()
	f := installerFolder(t, harness.Files{
		"mcp-agent.toml":  "[plugins.old]\nhosts = ['*']\n[plugins.old.config]\ntoken = 'x'\n",
		"plugins/mine.js": answeringScript("mine"), "good.wasm": string(answering("good")), "good-1.2.wasm": string(answering("good")),
		"broken.js": "\ntool(;", "page.html": "<html>", "thief.js": "import '../mcp-agent.toml'",
	})
	for _, c := range []struct {
		code       int
		args, want string
	}{
		{2, "install good.wasm --name mine", "already exists"},
		{2, "install good.wasm --name Mine", "mine.js already exists"},
		{2, "install good.wasm --name time", "already a server named time"},
		{2, "install good.wasm --name old", "would get the grants and config"},
		{2, "install good.wasm --name ../good", "cannot be a plugin's name"},
		{2, "install good-1.2.wasm", "--name"},
		{1, "install missing.wasm", "missing.wasm: "},
		{1, "install plugins", "it is not a file"},
		{1, "install page.html", "is no plugin"},
		{1, "install broken.js", "broken.js:2"},
		{1, "install thief.js", "imports only from"},
		{1, "update mine", "give its source"},
		{1, "update mine broken.js", "SyntaxError"},
		{1, "update mine good.wasm", "only copy"},
		{1, "update nobody good.wasm", "there is no plugin nobody"},
		{2, "remove mine", "--force"},
		{1, "remove nobody", "there is no plugin nobody"},
	} {
		mustSaveNothing(t, f, c.code, c.want, strings.Fields(c.args)...)
	}
	f.Output("plugin", "remove", "mine.js", "--force")
	f.Output("plugin", "remove", "old")
	mustEqual(t, "the config", f.Read("mcp-agent.toml"), "")
	mustEqual(t, "the list", f.Output("plugin", "list", "--json"), "")
}

func TestAnUpdateSaysThatItReplacedAnEditedFile(t *testing.T) {
	t.Parallel()
	f := installerFolder(t, harness.Files{"dist/a.js": answeringScript("one"), "plugins/a.js": answeringScript("one")})
	mustHold(t, f.Output("plugin", "update", "a", "dist/a.js"), "Updated")
	mustEqual(t, "a second update", f.Output("plugin", "update"), "a is up to date.")
	f.Write("plugins/a.js", answeringScript("edited"))
	mustHold(t, f.Output("plugin", "update"), "Updated")
}
