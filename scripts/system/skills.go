package system

import (
	"context"
	"errors"
	"path/filepath"

	"mcp-agent/runtime/sandbox/guard"
	"mcp-agent/runtime/tools"
)

// inSkill reads a file of a skill, wherever that is kept, as a call of read_skill. For any other it returns refusal.
func (h *Host) inSkill(ctx context.Context, op operation, call fileCall, refusal error) (string, error) {
	if h.Hub == nil { // a plugin has only its grants
		return "", refusal
	}
	for _, server := range h.Hub.Catalog().Servers {
		if server.Skills == nil || op.access != guard.Read {
			continue
		}
		for _, skill := range server.Skills() {
			file, err := filepath.Rel(skill.Dir, call.Path)
			if skill.Dir == "" || err != nil || !filepath.IsLocal(file) {
				continue
			}
			args := map[string]string{"name": skill.ID, "file": filepath.ToSlash(file)}
			return actAs(ctx, h.Hub, server.Name+".read_skill", args, func(_ context.Context, _ map[string]string, changed bool) (tools.Result, error) {
				if changed {
					return tools.Result{}, errors.New("a hook cannot change which of a skill's files a script reads")
				}
				text, err := op.do(guard.NewFiles(guard.Roots{Read: []string{skill.Dir}}, h.Protected), call)
				return tools.Result{Text: text}, err
			})
		}
	}
	return "", refusal
}
