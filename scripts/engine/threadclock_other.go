//go:build !linux && !windows && !darwin

package engine

import (
	"errors"
	"time"
)

type thread struct{}

func currentThread() thread { return thread{} }

func (thread) processorTime() (time.Duration, error) { return 0, errors.ErrUnsupported }
