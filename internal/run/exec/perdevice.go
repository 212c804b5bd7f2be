package exec

import (
	"sync"
	"sync/atomic"

	"github.com/weft/weft/hal"
)

// PerDevice holds something that is made once for each device. Finding it takes
// no lock. The zero value is ready for use.
type PerDevice[T any] struct {
	mu    sync.Mutex
	first atomic.Pointer[perDevice[T]]
}

type perDevice[T any] struct {
	device *hal.Device
	value  T
	next   *perDevice[T]
}

// Load returns the value for d, calling build if there is none.
func (p *PerDevice[T]) Load(d *hal.Device, build func() (T, error)) (T, error) {
	if e := p.find(d); e != nil {
		return e.value, nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if e := p.find(d); e != nil {
		return e.value, nil
	}
	value, err := build()
	if err == nil {
		p.first.Store(&perDevice[T]{d, value, p.first.Load()})
	}
	return value, err
}

func (p *PerDevice[T]) find(d *hal.Device) *perDevice[T] {
	e := p.first.Load()
	for e != nil && e.device != d {
		e = e.next
	}
	return e
}
