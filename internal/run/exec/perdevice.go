package exec

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/hal"
)

// PerDevice holds something that is made once for each device. Finding it takes
// no lock. The zero value is ready for use.
type PerDevice[T any] struct {
	building lock
	first    atomic.Pointer[perDevice[T]]
}

type perDevice[T any] struct {
	device *hal.Device
	value  T
	next   *perDevice[T]
}

// Get returns the value for d, if there is one.
func (p *PerDevice[T]) Get(d *hal.Device) (value T, ok bool) {
	for e := p.first.Load(); e != nil; e = e.next {
		if e.device == d {
			return e.value, true
		}
	}
	return value, false
}

// Load returns the value for d, calling build if there is none.
func (p *PerDevice[T]) Load(d *hal.Device, build func() (T, error)) (T, error) {
	if value, ok := p.Get(d); ok {
		return value, nil
	}
	return p.LoadContext(context.Background(), d, build)
}

// LoadContext is Load for a slow build. It waits for another caller's only until ctx ends.
func (p *PerDevice[T]) LoadContext(ctx context.Context, d *hal.Device, build func() (T, error)) (value T, err error) {
	if err := p.building.acquire(ctx); err != nil {
		return value, err
	}
	defer p.building.release()
	if value, ok := p.Get(d); ok {
		return value, nil
	}
	if value, err = build(); err == nil {
		p.first.Store(&perDevice[T]{d, value, p.first.Load()})
	}
	return value, err
}

// All yields each device with its value.
func (p *PerDevice[T]) All() iter.Seq2[*hal.Device, T] {
	return func(yield func(*hal.Device, T) bool) {
		for e := p.first.Load(); e != nil && yield(e.device, e.value); {
			e = e.next
		}
	}
}

// lock is a mutex whose wait ends with a context. The zero value is unlocked.
type lock struct {
	once sync.Once
	held chan struct{}
}

func (l *lock) acquire(ctx context.Context) error {
	l.once.Do(func() { l.held = make(chan struct{}, 1) })
	select {
	case l.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *lock) release() { <-l.held }
