//go:build !linux

package sandbox

import "io"

func direct(l link) (io.Reader, io.Writer) { return l.in, l.out }
