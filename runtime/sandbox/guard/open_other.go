//go:build !linux

package guard

import "os"

// openLinkless leaves every path to the general route.
func openLinkless(string) *os.File { return nil }
