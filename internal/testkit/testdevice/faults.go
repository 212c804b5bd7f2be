package testdevice

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/driver"
)

// Point is a place at which a device can be made to fail.
type Point uint8

// The points.
const (
	Alloc Point = iota
	Compile
	NewStream
	Enqueue // a stream refuses a command
	Execute // a command fails, which only its fence tells
	points
)

type faults struct {
	hooks    [points]atomic.Pointer[func() error]
	lost     atomic.Bool
	paused   sync.RWMutex
	executed atomic.Int64
}

// Hook makes the device call hook each time it reaches a point, and fail with any error
// that hook returns. A nil hook removes it.
func (f *faults) Hook(at Point, hook func() error) { f.hooks[at].Store(&hook) }

// FailNext has the device fail with err the next time that it comes to a point.
func (f *faults) FailNext(at Point, err error) {
	var failed atomic.Bool
	f.Hook(at, func() error {
		if failed.Swap(true) {
			return nil
		}
		return err
	})
}

// Lose has everything fail from now on, with driver.ErrLost.
func (f *faults) Lose() { f.lost.Store(true) }

// Pause keeps the device from starting another command until resume is called.
func (f *faults) Pause() (resume func()) {
	f.paused.Lock()
	return sync.OnceFunc(f.paused.Unlock)
}

// Executed returns how many commands the device has started.
func (f *faults) Executed() int { return int(f.executed.Load()) }

func (f *faults) fault(at Point) error {
	if hook := f.hooks[at].Load(); hook != nil && *hook != nil {
		if err := (*hook)(); err != nil {
			return err
		}
	}
	if f.lost.Load() {
		return driver.ErrLost
	}
	return nil
}
