package download

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"mcp-agent/runtime/config"
)

// A file's signature lies beside it, under its name with one of these.
const bundleSuffix, signatureSuffix = ".sigstore.json", ".sig"

const maxSignatureSize = 1 << 20

// Trust says whose signature a file must have. The zero value asks for none.
type Trust struct {
	// PublicKey is the text of a PEM file.
	PublicKey string
	// Signer is the identity in a keyless signature, in which * stands for any text. Issuer vouches for it, and may be
	// left out for a workflow of GitHub or GitLab.
	Signer, Issuer string
}

// Check refuses what could never be verified.
func (t Trust) Check() error {
	key, rest := pem.Decode([]byte(t.PublicKey))
	switch {
	case t.PublicKey != "" && t.Signer+t.Issuer != "":
		return errors.New("give a key or a signer, not both")
	case t.PublicKey != "" && (key == nil || key.Type != "PUBLIC KEY" || len(bytes.TrimSpace(rest)) > 0):
		return errors.New("the key must be one public key in PEM form, such as the cosign.pub that `cosign generate-key-pair` writes")
	case t.Issuer != "" && t.Signer == "":
		return errors.New("an issuer needs a signer")
	case t.Signer != "" && t.issuer() == "":
		return fmt.Errorf("the signer %s needs the issuer that vouches for it, such as https://accounts.google.com", t.Signer)
	}
	return nil
}

func (t Trust) issuer() string {
	switch {
	case t.Issuer != "":
		return t.Issuer
	case strings.HasPrefix(t.Signer, "https://github.com/"):
		return "https://token.actions.githubusercontent.com"
	case strings.HasPrefix(t.Signer, "https://gitlab.com/"):
		return "https://gitlab.com"
	}
	return ""
}

// verifyImage takes a reference with a digest.
func (t Trust) verifyImage(ctx context.Context, reference string, plainHTTP bool) error {
	if t == (Trust{}) {
		return nil
	}
	return t.cosign(ctx, nil, "verify", fmt.Sprintf("--allow-http-registry=%t", plainHTTP), reference)
}

func (t Trust) verifyFile(ctx context.Context, content []byte, open opener) error {
	if t == (Trust{}) {
		return nil
	}
	bundle, err := open.read(bundleSuffix, maxSignatureSize)
	if err == nil {
		if err := checkBundle(bundle); err != nil {
			return err
		}
		return t.cosign(ctx, map[string][]byte{"file": content, "bundle": bundle}, "verify-blob", "--new-bundle-format", "--bundle=bundle", "file")
	}
	if errors.Is(err, fs.ErrNotExist) && t.PublicKey != "" {
		var signature []byte
		if signature, err = open.read(signatureSuffix, maxSignatureSize); err == nil {
			return t.cosign(ctx, map[string][]byte{"file": content, "signature": signature}, "verify-blob", "--signature=signature", "file")
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it has no signature: that is the same name with %s added, as `cosign sign-blob --bundle` writes it", bundleSuffix)
	}
	return fmt.Errorf("its signature: %w", err)
}

// checkBundle refuses cosign's older kind of bundle, whose own key some versions use in place of the one that they are given.
func checkBundle(bundle []byte) error {
	var fields map[string]json.RawMessage
	if json.Unmarshal(bundle, &fields) == nil {
		for _, known := range []string{"mediaType", "verificationMaterial", "messageSignature", "dsseEnvelope"} {
			delete(fields, known)
		}
		if len(fields) == 0 {
			return nil
		}
	}
	return fmt.Errorf("its %s is not a Sigstore bundle: sign it with `cosign sign-blob --new-bundle-format --bundle`", bundleSuffix)
}

// cosign runs a command that verifies, in a folder that has the files.
func (t Trust) cosign(ctx context.Context, files map[string][]byte, command string, args ...string) error {
	program, err := exec.LookPath("cosign")
	if err != nil {
		return errors.New("checking a signature needs the program cosign on PATH")
	}
	dir, err := os.MkdirTemp("", "mcp-agent-cosign")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	err = os.WriteFile(filepath.Join(dir, "key.pub"), []byte(t.PublicKey), 0o600)
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append(append([]string{command}, t.flags()...), args...)...)
	cmd.Dir, cmd.Env = dir, cosignEnv()
	_, err = cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
		lines := strings.Split(strings.TrimSpace(string(failed.Stderr)), "\n")
		return fmt.Errorf("its signature does not verify; cosign says: %s", cmp.Or(lines[len(lines)-1], failed.Error()))
	}
	return cmp.Or(ctx.Err(), err)
}

func (t Trust) flags() []string {
	if t.PublicKey != "" {
		// The key is the whole proof, so no transparency log is asked, and a signature need not be in one.
		return []string{"--key=key.pub", "--private-infrastructure"}
	}
	identity := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Signer), `\*`, ".*") + "$"
	return []string{"--certificate-identity-regexp=" + identity, "--certificate-oidc-issuer=" + t.issuer()}
}

// cosignEnv adds to a child's usual variables those for a registry's login and for a Sigstore of one's own.
func cosignEnv() []string {
	env := config.BaseEnv()
	for _, name := range []string{"DOCKER_CONFIG", "COSIGN_REPOSITORY", "TUF_ROOT", "TUF_MIRROR", "TUF_ROOT_JSON",
		"SIGSTORE_ROOT_FILE", "SIGSTORE_REKOR_PUBLIC_KEY", "SIGSTORE_CT_LOG_PUBLIC_KEY_FILE"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}
