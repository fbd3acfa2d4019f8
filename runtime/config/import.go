package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// ImportSource is another client's config, or the JSON that a README shows.
type ImportSource struct {
	// Name is what errors call it. Path is its file, or "" for pasted text.
	Name, Path string
	Text       string
	OnClash    Clash
}

// Clash says what becomes of a server whose name a different one has.
type Clash string

// The values of ImportSource.OnClash.
const (
	// ClashRename adds it with a number after its name.
	ClashRename Clash = ""
	// ClashReport leaves it out, with the status ImportClashed.
	ClashReport Clash = "report"
	// ClashUpdate gives its keys to the one in the config, which keeps its limits on tools.
	ClashUpdate Clash = "update"
)

// ImportStatus is what became of a server.
type ImportStatus string

// The values of Imported.Status.
const (
	ImportAdded ImportStatus = "added"
	// ImportExisted means that the config had the same server already.
	ImportExisted ImportStatus = "existed"
	ImportSkipped ImportStatus = "skipped"
	ImportClashed ImportStatus = "clashed"
	ImportUpdated ImportStatus = "updated"
)

// Imported reports on one server of an import. It holds no value that may be a secret.
type Imported struct {
	// Name is the server's in the config. RenamedFrom is the one that it had, if another server has that.
	Name        string       `json:"name"`
	RenamedFrom string       `json:"renamed_from,omitempty"`
	Status      ImportStatus `json:"status"`
	// Reason says why it was skipped, or added switched off.
	Reason string `json:"reason,omitempty"`
	// Needs are the variables that it names and that are not set.
	Needs []string `json:"needs,omitempty"`
	// Ignored are its keys that have no meaning here. They are kept as comments.
	Ignored []string `json:"ignored,omitempty"`
}

// Warnings are sentences on all that did not carry over as it was.
func (i Imported) Warnings() (warnings []string) {
	switch {
	case i.Status == ImportSkipped:
		return []string{fmt.Sprintf("%s is skipped: it %s", i.Name, i.Reason)}
	case i.Status == ImportExisted:
		return nil
	case i.Reason != "":
		warnings = append(warnings, fmt.Sprintf("%s is switched off: it %s. To use it, remove its enabled = false", i.Name, i.Reason))
	}
	if i.RenamedFrom != "" {
		warnings = append(warnings, fmt.Sprintf("another server is named %s, so this one is %s", i.RenamedFrom, i.Name))
	}
	for _, key := range i.Ignored {
		warnings = append(warnings, fmt.Sprintf("%s: %s has no meaning here, and is kept as a comment", i.Name, key))
	}
	return warnings
}

// Import adds a source's servers to file, in their order, and starts none. One that cannot be translated is skipped.
// If that leaves none, it is an error.
func (c *Config) Import(file File, source ImportSource) ([]Imported, error) {
	document, err := parseImport(source.Name, source.Text)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	var refusals []string
	report := make([]Imported, len(document.servers))
	for i, server := range document.servers {
		entry, err := c.importEntry(source, document, server, &report[i])
		if err != nil {
			report[i] = Imported{Name: server.name, Status: ImportSkipped, Reason: err.Error()}
			refusals = append(refusals, fmt.Sprintf("the server %q %v", server.name, err))
			continue
		}
		if err := c.settleClash(file, source.OnClash, entry, &report[i]); err != nil {
			return nil, err
		}
		if report[i].Status == ImportAdded {
			entries = append(entries, entry)
		}
	}
	if len(refusals) == len(report) {
		return report, &Error{File: source.Name, Message: strings.Join(refusals, "; ")}
	}
	added, err := file.AddServers(entries, true)
	if err != nil {
		return nil, err
	}
	for i := range report {
		if one := &report[i]; one.Status == ImportAdded {
			if added[0].Name != one.Name {
				one.Name, one.RenamedFrom = added[0].Name, one.Name
			}
			if added[0].Existed {
				one.Status = ImportExisted
			}
			added = added[1:]
		}
	}
	return report, nil
}

// settleClash deals with an entry whose name a different server has, unless it is to be renamed.
func (c *Config) settleClash(file File, onClash Clash, entry Entry, report *Imported) error {
	index, unknown := FindServer(c.Servers, report.Name)
	if onClash == ClashRename || unknown != nil {
		return nil //nolint:nilerr // the name is free
	}
	old := c.Servers[index]
	server, err := entry.load(file)
	if err != nil || sameServer(old, server) {
		return err
	}
	if report.Status = ImportClashed; onClash != ClashUpdate {
		return nil
	}
	// The old connection goes whole, or its keys would be sent to the new one.
	keys := map[string]any{"args": nil, "cwd": nil, "env": nil, "headers": nil, "oauth": nil}
	maps.Copy(keys, entry.Keys)
	if old.AllowedTools != nil || old.DeniedTools != nil {
		delete(keys, "allowed_tools")
		delete(keys, "denied_tools")
	}
	keys["name"], report.Status = old.Name, ImportUpdated
	return file.SetServerKeys(old.Name, keys)
}

// importEntry translates a server and fills in its report. One that would keep the agent from starting is switched off.
func (c *Config) importEntry(source ImportSource, document importDocument, server foreignServer, report *Imported) (Entry, error) {
	variables := &foreignVariables{defaults: document.inputs}
	variables.workspace, variables.inProject = workspaceOf(source.Path)
	variables.fileDir = variables.workspace
	if path, err := filepath.Abs(source.Path); err == nil && source.Path != "" {
		variables.fileDir = filepath.Dir(path)
	}
	elsewhere := server.project != "" && !sameFolder(server.project, variables.workspace)
	if server.project != "" {
		variables.workspace, variables.inProject = server.project, true
	}
	entry, ignored, err := c.importServer(server, variables)
	if err != nil {
		return entry, err
	}
	loaded, unset, err := c.tryEntry(entry)
	if err != nil {
		return entry, errors.New("is not valid here: " + err.Error())
	}
	*report = Imported{Name: loaded.Name, Status: ImportAdded, Needs: unset, Ignored: ignored}
	switch {
	case !loaded.Enabled:
	case elsewhere:
		report.Reason = "belongs to the project " + server.project
	case len(unset) > 0:
		report.Reason = fmt.Sprintf("needs %s, in the environment or in .env beside the config", strings.Join(unset, " and "))
	}
	if report.Reason != "" {
		entry.Keys["enabled"] = false
		entry.Comments = append(entry.Comments, "Switched off: it "+report.Reason)
	}
	return entry, nil
}

// tryEntry reads an entry as the config would, and returns the variables that it lacks.
func (c *Config) tryEntry(entry Entry) (server Server, unset []string, err error) {
	name, _ := entry.Keys["name"].(string)
	trial := defaults(c.channels)
	trial.envFile = c.envFile
	if err := trial.apply(&source{text: strings.Join(entry.lines(name), "\n")}, false); err != nil {
		return Server{}, nil, err
	}
	for _, variable := range trial.unset {
		unset = append(unset, variable.name)
	}
	return trial.Servers[0], slices.Compact(slices.Sorted(slices.Values(unset))), nil
}

// workspaceOf returns the folder that a client's file speaks for: its project's, or else the current one.
func workspaceOf(file string) (dir string, inProject bool) {
	current, _ := os.Getwd()
	path, err := filepath.Abs(file)
	if file == "" || err != nil {
		return current, false
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	switch {
	case slices.Contains([]string{".vscode", ".cursor", ".zed", ".codex", ".opencode", ".devcontainer"}, filepath.Base(dir)):
		dir, inProject = filepath.Dir(dir), true
	case name == ".mcp.json", filepath.Ext(name) == ".code-workspace":
		inProject = true
	case strings.HasPrefix(name, "opencode.json"):
		inProject = !sameFolder(dir, filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), ExpandHome("~/.config")), "opencode"))
	}
	if !inProject || sameFolder(dir, ExpandHome("~")) { // there it is the user's file, for any project
		return current, false
	}
	return dir, true
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
