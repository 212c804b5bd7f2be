package convert

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/length"
)

// weights are the constants that are on a device.
type weights struct {
	rt *weft.Runtime

	mu     sync.Mutex
	arrays []*weft.Array
}

func isLoadable(t format.DataType) bool {
	_, ok := t.DType()
	return ok || t == format.Int4 || t == format.Uint4
}

// Bytes returns the size of the constants that [Program.Load] has to read.
func (p *Program) Bytes() (total int64) {
	for _, s := range p.constants {
		if s.readers > 0 {
			total += s.constant.Bytes()
		}
	}
	return total
}

// Load reads the constants onto rt's device, several at a time. It calls progress, on one goroutine at a time, with the
// bytes so far and in all. Afterwards the program no longer needs its file.
func (p *Program) Load(ctx context.Context, rt *weft.Runtime, progress func(done, total int64)) error {
	const maxReaders = 8
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &p.weights
	w.rt = rt
	total := p.Bytes()
	pending := slices.DeleteFunc(slices.Clone(p.constants), func(s *Slot) bool { return s.readers == 0 })
	slices.SortStableFunc(pending, func(a, b *Slot) int { return cmp.Compare(b.constant.Bytes(), a.constant.Bytes()) })

	var group sync.WaitGroup
	var next atomic.Int64
	var done int64
	for range min(runtime.GOMAXPROCS(0), maxReaders) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(pending) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				s := pending[i]
				if err := s.load(ctx, rt); err != nil {
					cancel(err)
					return
				}
				w.mu.Lock()
				if s.loaded.array != nil {
					w.arrays = append(w.arrays, s.loaded.array)
				}
				done += s.constant.Bytes()
				progress(done, total)
				w.mu.Unlock()
			}
		})
	}
	group.Wait()
	for _, s := range p.constants {
		s.constant = nil
	}
	p.constants = nil
	if ctx.Err() != nil {
		p.Free()
	}
	return context.Cause(ctx)
}

// load sets a constant's value. Single numbers and short lists of integers stay on the host.
func (s *Slot) load(ctx context.Context, rt *weft.Runtime) error {
	t := s.constant
	d, isPlain := t.Type.DType()
	if isPlain && (t.Size() == 1 || IsKnowable(d) && len(t.Shape) == 1 && t.Size() <= MaxKnown) {
		data, err := t.Read(ctx)
		if err != nil {
			return err
		} else if t.Size() == 1 {
			s.loaded = Number(dtype.Read(d, data), len(t.Shape))
			return nil
		}
		var elements []length.Int
		for _, e := range format.Scalars(d, data) {
			elements = append(elements, length.Of(e.Int()))
		}
		s.loaded = Known(d, 1, elements...)
		return nil
	}
	shape, note := t.Shape, any(nil)
	if !isPlain {
		d, shape, note = weft.Uint8, []int{int(t.Bytes())}, Nibbles{t.Type, t.Shape}
	}
	var unread error
	x := weft.FromRaw(rt, d, shape, func(data []byte) error {
		pages.Prefault(data)
		unread = t.ReadInto(ctx, data)
		return unread
	})
	if err := x.Err(); err != nil {
		return cmp.Or(unread, fmt.Errorf("tensor %q: %w", t.Name, Cause(err)))
	}
	s.loaded = Argument(x).WithNote(note)
	return nil
}

// Cause returns an op's error without its place, which would be a line of this package's caller.
func Cause(err error) error {
	if e, ok := err.(*weft.Error); ok { //nolint:errorlint // a wrapped one has its place in the text already
		return fmt.Errorf("%s: %w", e.Op, e.Err)
	}
	return err
}

// Weights returns the arrays that [Program.Load] has made.
func (p *Program) Weights() []*weft.Array {
	w := &p.weights
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.arrays)
}

// Free lets go of all the weights.
func (p *Program) Free() {
	w := &p.weights
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, x := range w.arrays {
		x.Free()
	}
	w.arrays = nil
}
