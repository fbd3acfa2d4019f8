//go:build linux || darwin

package system

import (
	"io/fs"
	"syscall"
)

// systemStats are the fields of fs.Stats that differ between systems. Packages that write archives read them.
func systemStats(info fs.FileInfo) map[string]any {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return map[string]any{}
	}
	accessed, changed := statTimes(stat)
	return map[string]any{
		"dev": stat.Dev, "ino": stat.Ino, "nlink": stat.Nlink, "uid": stat.Uid, "gid": stat.Gid,
		"atimeMs": float64(accessed.Nano()) / 1e6, "ctimeMs": float64(changed.Nano()) / 1e6,
	}
}
