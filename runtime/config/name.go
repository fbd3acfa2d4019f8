package config

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
)

var (
	// launchers run the package or script that follows them, so that is the better name.
	launchers = []string{
		"npx", "bunx", "pnpx", "uvx", "pipx", "npm", "pnpm", "yarn", "uv", "node", "bun", "deno", "tsx", "python", "python3",
		"py", "go", "java", "docker", "podman", "cmd", "/c", "run", "exec", "dlx", "tool",
	}
	launcherFlagsWithValue = []string{
		"--from", "--with", "--python", "--directory", "--project", "--package", "--registry", "--index-url",
		"-p", "-e", "--env", "--env-file", "-v", "--volume", "--mount", "--name", "--network",
	}
	programExtensions = []string{".exe", ".cmd", ".bat", ".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".jar"}
)

// defaultName names a server after its built-in, program, package or host.
func (s Server) defaultName() string {
	name := ""
	if address, err := url.Parse(s.URL); err == nil {
		name = address.Hostname()
	}
	for i := 0; i < len(s.Command); i++ {
		word := s.Command[i]
		if strings.HasPrefix(word, "-") {
			if slices.Contains(launcherFlagsWithValue, word) {
				i++
			}
			continue
		}
		if name = programName(word); !slices.Contains(launchers, name) && !slices.Contains(launchers, word) {
			break
		}
	}
	name = strings.Trim(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '-'
	}, name), "-")
	if name == "" {
		return "server"
	}
	return name
}

// programName drops the folders, version and extension from a program or package.
func programName(word string) string {
	folder, name := path.Split(strings.ReplaceAll(word, `\`, "/"))
	if end := strings.IndexAny(name, "@=:[?"); end > 0 {
		name = name[:end]
	}
	if extension := path.Ext(name); slices.Contains(programExtensions, strings.ToLower(extension)) {
		name = strings.TrimSuffix(name, extension)
	}
	if strings.HasPrefix(folder, "@") && (name == "mcp" || name == "server" || name == "mcp-server") {
		return strings.Trim(folder, "@/") // @playwright/mcp
	}
	return name
}

// freeName returns base, or else base-2 and so on. numbers remembers how far each base has got.
func freeName(base string, numbers map[string]int, taken func(string) bool) string {
	name := base
	for taken(name) {
		numbers[base]++
		name = fmt.Sprintf("%s-%d", base, numbers[base]+1)
	}
	return name
}
