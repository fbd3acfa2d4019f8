//go:build !linux && !darwin

package system

import "io/fs"

// systemStats has what Node gives on Windows, where files have no numeric owner.
func systemStats(fs.FileInfo) map[string]any { return map[string]any{"uid": 0, "gid": 0} }
