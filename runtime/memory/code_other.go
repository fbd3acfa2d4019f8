//go:build !linux

package memory

func codeUnmapper() func() { return func() {} }
