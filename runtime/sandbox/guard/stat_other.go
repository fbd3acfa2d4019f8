//go:build !unix

package guard

import (
	"io/fs"
	"os"
)

// hasOtherNames must assume so: the file's information has no link count here.
func hasOtherNames(fs.FileInfo) bool { return true }

func keepOwner(*os.File, fs.FileInfo) {}
