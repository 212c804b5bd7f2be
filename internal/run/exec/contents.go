package exec

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// A function that has packed a constant, or has computed from it all that it needs, lets go
// of its buffer. Once the user has freed it too, the buffer is gone. A later trace may still
// name the constant, and then gets a stand-in: a value with the constant's layout, whose buffer
// is empty and whose semaphore has failed. Planning finds the packed and folded values that
// a stand-in leads to, and restores its elements only if it needs them. Any other use fails.

// Contents identifies what the buffer of a constant holds, and outlives that buffer.
// It keeps none of the device's memory alive: plans do.
type Contents struct {
	serial  int64
	size    int64
	standIn *hal.Buffer

	packing  lock // guards the next three, and is held while a copy is made, so that no two functions make the same one
	original weak.Pointer[hal.Buffer]
	ready    *hal.Semaphore // of the original
	copies   []weak.Pointer[packed]

	mu        sync.Mutex
	functions []weak.Pointer[Folds] // those that have closed over it
}

var (
	lastSerial atomic.Int64

	errGone = fault.New(fault.Freed, "the array was freed, and the compiled function has kept only what it computed from it")
	gone    = sync.OnceValue(func() *hal.Semaphore {
		s := new(hal.Semaphore)
		s.Fail(errGone)
		return s
	})
)

// ContentsOf returns those of a buffer or of its stand-in, or nil if no function has had it as a constant.
func ContentsOf(b *hal.Buffer) *Contents {
	c, _ := access.HAL.Frozen(b).(*Contents)
	return c
}

// closeOver notes that v is a constant of f's function. From then on nothing overwrites its buffer.
func (f *Folds) closeOver(v Value) error {
	c := ContentsOf(v.Buffer)
	if c == nil {
		standIn, err := access.HAL.Wrap(v.Buffer.Device(), nil)
		if err != nil {
			return err
		}
		c = &Contents{serial: lastSerial.Add(1), size: v.Buffer.Size(), standIn: standIn, original: weak.Make(v.Buffer), ready: v.Ready}
		access.HAL.Freeze(standIn, c)
		c = access.HAL.Freeze(v.Buffer, c).(*Contents)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if function := weak.Make(f); !slices.Contains(c.functions, function) {
		c.functions = append(dropCollected(c.functions), function)
	}
	return nil
}

func dropCollected[T any](all []weak.Pointer[T]) []weak.Pointer[T] {
	return slices.DeleteFunc(all, func(p weak.Pointer[T]) bool { return p.Value() == nil })
}

// StandIn returns the stand-in for some elements of c, if f's function has closed over c before.
// The caller does not hold it.
func (f *Folds) StandIn(c *Contents, offset int64, l *layout.Layout) (_ Value, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.standInFor(Value{Offset: offset, Layout: l}), slices.Contains(c.functions, weak.Make(f))
}

func (c *Contents) standInFor(v Value) Value {
	return Value{Buffer: c.standIn, Offset: v.Offset, Layout: v.Layout, Ready: gone()}
}

// Restore returns v with one more hold. For a stand-in it returns the elements themselves: in
// their old buffer if something still holds that, or else in one that it rebuilds from a packed copy.
func (e *Engine) Restore(ctx context.Context, v Value) (Value, error) {
	c := ContentsOf(v.Buffer)
	if c == nil || v.Buffer != c.standIn {
		return v.Again(), nil
	}
	if err := c.packing.acquire(ctx); err != nil {
		return Value{}, err
	}
	defer c.packing.release()
	return e.restore(ctx, c, v)
}

// restore is Restore for a caller that holds c.packing.
func (e *Engine) restore(ctx context.Context, c *Contents, v Value) (_ Value, err error) {
	if v.Buffer != c.standIn {
		return v.Again(), nil
	}
	if v.Buffer, v.Ready = c.original.Value(), c.ready; v.Buffer != nil && v.Buffer.Retain() == nil {
		return v, nil
	}
	from := c.findCopy(func(*packed) bool { return true })
	if from == nil {
		return Value{}, errGone
	}
	if v.Buffer, err = e.unpack(ctx, from, c.size); err != nil {
		return Value{}, err
	}
	access.HAL.Freeze(v.Buffer, c)
	c.original = weak.Make(v.Buffer)
	return v, nil
}

// RestoreAll is Restore for each of the values.
func (e *Engine) RestoreAll(ctx context.Context, values []Value) (restored []Value, err error) {
	restored = make([]Value, len(values))
	for i, v := range values {
		if restored[i], err = e.Restore(ctx, v); err != nil {
			ReleaseAll(restored[:i])
			return nil, err
		}
	}
	return restored, nil
}

func (c *Contents) findCopy(suits func(*packed) bool) *packed {
	for _, p := range c.copies {
		if found := p.Value(); found != nil && suits(found) {
			return found
		}
	}
	return nil
}
