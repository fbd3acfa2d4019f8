package engine

import "time"

// now is the clock of Date. The Node layer's loading reads the real one, since not every job does it.
func (vm *VM) now() time.Time {
	if vm.loading > 0 || vm.options.Now == nil {
		return time.Now()
	}
	vm.noteClock()
	return vm.options.Now()
}

// timeOrigin is the moment from which performance.now, process.hrtime and process.uptime count.
func (vm *VM) timeOrigin() time.Time {
	if vm.loading > 0 || vm.options.TimeOrigin == nil {
		return vm.created
	}
	vm.noteClock()
	return vm.options.TimeOrigin()
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
