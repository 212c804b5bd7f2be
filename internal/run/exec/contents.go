package exec

import (
	"cmp"
	"context"
	"maps"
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
// Unless it was adopted, it keeps none of the device's memory alive: plans do.
type Contents struct {
	serial  int64
	size    int64
	standIn *hal.Buffer
	ready   *hal.Semaphore // of the original

	copying  lock // guards packings, and is held while a copy is made, so that no two functions make the same one
	packings []*packing

	mu       sync.Mutex
	original weak.Pointer[hal.Buffer]
	// functions has those that have closed over it, each with the packing that its first plan chose, or else nil.
	functions map[weak.Pointer[Folds]]*packing
	free      func()  // see [Folds.Adopt]
	kept      *packed // the copy that has replaced an adopted original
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

// CloseOver notes that the values are constants of f's function. From then on nothing overwrites their buffers.
func (f *Folds) CloseOver(values ...Value) error {
	for _, v := range values {
		c := ContentsOf(v.Buffer)
		if c == nil {
			standIn, err := access.HAL.Wrap(v.Buffer.Device(), nil)
			if err != nil {
				return err
			}
			c = &Contents{
				serial: lastSerial.Add(1), size: v.Buffer.Size(), standIn: standIn, ready: v.Ready,
				original: weak.Make(v.Buffer), functions: make(map[weak.Pointer[Folds]]*packing),
			}
			access.HAL.Freeze(standIn, c)
			c = access.HAL.Freeze(v.Buffer, c).(*Contents)
		}
		c.choose(f, nil)
	}
	return nil
}

// choose records that f's function uses c, and in which packing unless it has chosen already. It returns the function's choice.
func (c *Contents) choose(f *Folds, p *packing) *packing {
	c.mu.Lock()
	defer c.mu.Unlock()
	function := weak.Make(f)
	chosen, known := c.functions[function]
	if !known {
		maps.DeleteFunc(c.functions, func(other weak.Pointer[Folds], _ *packing) bool { return other.Value() == nil })
	}
	c.functions[function] = cmp.Or(chosen, p)
	return c.functions[function]
}

// StandIn returns the stand-in for some elements of c, if f's function has closed over c before.
// The caller does not hold it.
func (f *Folds) StandIn(c *Contents, offset int64, l *layout.Layout) (_ Value, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok = c.functions[weak.Make(f)]
	return c.standInFor(Value{Offset: offset, Layout: l}), ok
}

// Adopt makes v a constant of f's function, whose owner has no other use for it. As soon as any function has packed
// it, free is called, which should end the owner's hold. The packed copy then lasts as long as anything names the constant.
func (f *Folds) Adopt(v Value, free func()) error {
	if err := f.CloseOver(v); err != nil {
		return err
	}
	c := ContentsOf(v.Buffer)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.free = free
	return nil
}

// shed has a packed copy take the original's place, if c was adopted. It reports whether c was.
func (c *Contents) shed(p *packed) bool {
	c.mu.Lock()
	free := c.free
	if free != nil && c.kept == nil {
		c.kept = p
	}
	c.mu.Unlock()
	if free != nil {
		free()
	}
	return free != nil
}

func (c *Contents) standInFor(v Value) Value {
	return Value{Buffer: c.standIn, Offset: v.Offset, Layout: v.Layout, Ready: gone()}
}

func (v Value) isStandIn() bool {
	c := ContentsOf(v.Buffer)
	return c != nil && v.Buffer == c.standIn
}

// holdOriginal returns c's buffer with one more hold, or nil if that is gone.
func (c *Contents) holdOriginal() *hal.Buffer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b := c.original.Value(); b != nil && b.Retain() == nil {
		return b
	}
	return nil
}

// restore returns v with one more hold. For a stand-in it returns the elements themselves: in
// their old buffer if something still holds that, or else in one that it rebuilds from a packed copy.
func (v Value) restore(ctx context.Context) (Value, error) {
	if !v.isStandIn() {
		return v.Again(), nil
	}
	c := ContentsOf(v.Buffer)
	if err := c.copying.acquire(ctx); err != nil {
		return Value{}, err
	}
	defer c.copying.release()
	return c.restore(ctx, v)
}

// restore is [Value.restore] for a caller that holds c.copying.
func (c *Contents) restore(ctx context.Context, v Value) (_ Value, err error) {
	if !v.isStandIn() {
		return v.Again(), nil
	}
	if v.Buffer, v.Ready = c.holdOriginal(), c.ready; v.Buffer != nil {
		return v, nil
	}
	for _, p := range c.packings {
		if from := p.copy.Value(); from != nil {
			if v.Buffer, err = from.unpack(ctx, c.size); err != nil {
				return Value{}, err
			}
			access.HAL.Freeze(v.Buffer, c)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.original = weak.Make(v.Buffer)
			return v, nil
		}
	}
	return Value{}, errGone
}

// Restore returns each of the values with one more hold, and with its elements in place of a stand-in.
func Restore(ctx context.Context, values []Value) (restored []Value, err error) {
	restored = make([]Value, len(values))
	for i, v := range values {
		if restored[i], err = v.restore(ctx); err != nil {
			ReleaseAll(restored[:i])
			return nil, err
		}
	}
	return restored, nil
}
