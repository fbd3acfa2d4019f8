package run

import (
	"slices"

	"mcp-agent/runtime/events"
	"mcp-agent/runtime/store"
)

// attachedFiles returns the files of a person's message that its handler has left in it. A handler may drop one, but
// a path that it adds is never read.
func attachedFiles(stored, handedOn *store.Event) (paths []string) {
	var sent, kept events.Message
	if !events.FromPerson(stored) || stored.Data.Decode(&sent) != nil || len(sent.Attachments) == 0 || handedOn.Data.Decode(&kept) != nil {
		return nil
	}
	for _, file := range sent.Attachments {
		if slices.ContainsFunc(kept.Attachments, func(other events.Attachment) bool { return other.Path == file.Path }) {
			paths = append(paths, file.Path)
		}
	}
	return paths
}
