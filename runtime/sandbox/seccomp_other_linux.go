//go:build !amd64 && !arm64

package sandbox

import "errors"

func limitSystemCalls(bool) error { return errors.New("there is no filter for this processor") }
