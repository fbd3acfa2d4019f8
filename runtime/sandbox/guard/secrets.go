package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"mcp-agent/runtime/config"
	"mcp-agent/runtime/i18n"
)

// These name secrets, in lower case. A folder of such a name is secret with all that it holds.
var (
	secretNames = []string{
		".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".netrc", "_netrc", ".authinfo", ".npmrc", ".pypirc",
		".pgpass", ".my.cnf", ".s3cfg", ".boto", ".htpasswd", ".git-credentials", ".vault-token", ".dev.vars", ".mcp.json", ".claude.json",
		".bash_history", ".zsh_history", ".credentials.json", "credentials.json", "credentials.toml", "credentials.tfrc.json",
		"secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "claude_desktop_config.json", "logins.json", "key4.db", "login data",
	}
	secretPrefixes = []string{".env", "..env", "#.env", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "agent.db", ".mcp-agent-restore-"}
	secretSuffixes = []string{".env", ".key", ".pem", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keychain", ".keychain-db", ".tfstate", ".tfstate.backup"}
	// secretChildren are secret only in a folder of that name.
	secretChildren = map[string][]string{
		".config": {"gcloud", "gh", "hub", "rclone", "op"}, ".docker": {"config.json"}, ".codex": {"auth.json"},
		".cargo": {"credentials"}, ".gem": {"credentials"}, "share": {"keyrings"},
		".git": {"config"}, // the addresses of remotes may hold tokens
	}
)

// SecretReason is what the owner is told when a call asks for a secret.
func SecretReason(path string) i18n.Phrase { return i18n.Format("%s may hold secrets", path) }

// IsSecret reports whether an access is refused with ErrSecret unless it is approved, for a file's name, place or content.
func (f *Files) IsSecret(name string, access Access) bool {
	if access != Read { // for which Open makes the same checks
		place, err := f.Locate(name, access)
		switch {
		case err != nil || place.Hidden:
			return false
		case f.isSecretPlace(f.Abs(name), place.Path, access):
			return true
		case access == Unlink || access == Inspect: // a file that is known by its content stays known under any name
			return false
		}
	}
	plain := *f
	plain.approved = false
	file, _, err := plain.Open(name)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, ErrSecret)
}

// HasSecretName is IsSecret by a path's name and folders alone. It follows no link, and the path need not exist.
func (f *Files) HasSecretName(name string) bool {
	path := f.Abs(name)
	return f.isSecretPlace(path, path, Read)
}

// ForSearch returns a view for one pass over many files. It opens no secret, and looks at each folder only once.
func (f *Files) ForSearch() *Files {
	view := *f
	view.approved, view.secretFolders = false, new(sync.Map)
	return &view
}

// isSecretPlace judges a path as it was given, and where that really leads.
func (f *Files) isSecretPlace(given, path string, access Access) bool {
	switch {
	case f.isSecretPath(path):
		return !f.rules.readable(path)
	case given != path && f.isSecretPath(given):
		return !f.rules.readable(given) && !f.rules.readable(path)
	}
	return access == Unlink && f.holdsSecret(path)
}

func (f *Files) isSecretPath(path string) bool {
	return f.rules.namesSecret(path) || f.isSecretFolder(filepath.Dir(path))
}

func (f *Files) isSecretFolder(dir string) bool {
	if filepath.Dir(dir) == dir {
		return false
	}
	if f.secretFolders != nil {
		if known, ok := f.secretFolders.Load(dir); ok {
			return known == true
		}
	}
	secret := f.isSecretPath(dir) || isStateFolder(dir)
	if f.secretFolders != nil {
		f.secretFolders.Store(dir, secret)
	}
	return secret
}

// holdsSecret looks below a folder that is to be moved, which could take a secret out of the place that it is known by.
func (f *Files) holdsSecret(dir string) bool {
	return errors.Is(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && f.rules.namesSecret(path) && filepath.Base(filepath.Dir(path)) != ".git" && !f.rules.readable(path) {
			return ErrSecret
		}
		return nil
	}), ErrSecret)
}

// isStateFolder knows any agent's by its store, and one more sign: a mere copy of a store does not close its folder.
func isStateFolder(dir string) bool {
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	if !has("agent.db") {
		return false
	}
	ignore, err := os.Lstat(filepath.Join(dir, ".gitignore"))
	return has("inbox.lock") || has("oauth") || err == nil && ignore.Size() == int64(len("*\n"))
}

// namesSecret goes by a path's last name, and that of its folder.
func (r *rules) namesSecret(path string) bool {
	path = fold(path)
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case strings.HasSuffix(name, ".pub") && strings.HasPrefix(name, "id_"):
		return false
	case name == ".mcp-agent": // a state folder, but for the agent folder of that name
		return !slices.Contains(r.agentFolders, path)
	case name == "state" && filepath.Base(dir) == ".mcp-agent":
		return true
	case strings.Contains(name, ".toml"): // editors and people make copies such as #mcp-agent.toml# and mcp-agent.old.toml
		isCopy := func(hidden string) bool {
			return filepath.Dir(hidden) == dir && strings.Contains(name, filepath.Base(hidden))
		}
		if strings.Contains(name, "mcp-agent") || slices.ContainsFunc(r.hidden, isCopy) {
			return true
		}
	}
	name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(name, "~"), ".bak"), ".old")
	return slices.Contains(secretNames, name) || slices.Contains(secretChildren[filepath.Base(dir)], name) ||
		slices.ContainsFunc(secretPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) ||
		slices.ContainsFunc(secretSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// readable reports whether one of the owner's globs matches a path, or a folder above it.
func (r *rules) readable(path string) bool {
	if r.Readable == nil {
		return false
	}
	path = fold(path)
	return slices.ContainsFunc(r.Readable(), func(glob string) bool {
		glob = filepath.ToSlash(config.ExpandHome(glob))
		if !strings.Contains(glob, "/") || strings.HasPrefix(glob, "**/") {
			return matchesOrAbove("**/"+glob, path[len(filepath.VolumeName(path))+1:])
		}
		base, pattern := doublestar.SplitPattern(strings.TrimSuffix(glob, "/"))
		if base = filepath.FromSlash(base); !filepath.IsAbs(base) {
			base = filepath.Join(r.Dir, base)
		}
		return slices.ContainsFunc(spellings([]string{base}), func(base string) bool {
			below, err := filepath.Rel(base, path)
			return err == nil && filepath.IsLocal(below) && matchesOrAbove(pattern, below)
		})
	})
}

func matchesOrAbove(pattern, path string) bool {
	pattern, path = strings.ToLower(pattern), filepath.ToSlash(path)
	return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
}
