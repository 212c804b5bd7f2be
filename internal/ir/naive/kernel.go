package naive

import (
	"encoding/binary"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/fault"
)

// Buffer is a kernel's argument. Its accesses count from the byte at Offset.
type Buffer struct {
	Data   []byte
	Offset int64
}

// Run evaluates k at each of its points, merging reductions pairwise. It
// returns the error of the first Check that fails.
func Run(k *kernel.Kernel, buffers []Buffer, params []uint64) error {
	r := &runner{k: k, buffers: buffers, params: params, at: make([]int, len(k.Dims))}
	if k.Call != nil {
		sortRows(k, buffers)
		return nil
	}
	outer, inner := k.Points()
	for o := range outer {
		if k.IsFlat() {
			r.storeTogether(o)
			continue
		}
		r.reduced = make([][]dtype.Scalar, len(k.Reductions))
		for _, s := range k.Stores {
			points := 1
			if k.Visits(s)&k.InnerDims() != 0 {
				points = inner
			}
			r.scanned = nil
			for i := range points {
				r.store(o*inner+i, s, r.evaluate(o*inner+i, s.Value))
			}
		}
	}
	return r.err
}

// storeTogether computes all of a point's results before it stores any, because a flat
// kernel may run in place.
func (r *runner) storeTogether(point int) {
	r.reduced, r.scanned = make([][]dtype.Scalar, len(r.k.Reductions)), nil
	values := make([][]dtype.Scalar, 0, 4)
	for _, s := range r.k.Stores {
		values = append(values, r.evaluate(point, s.Value))
	}
	for i, s := range r.k.Stores {
		r.store(point, s, values[i])
	}
}

func (r *runner) store(point int, s kernel.Store, value []dtype.Scalar) {
	var offset int64
	if s.Offset != 0 {
		offset = r.evaluate(point, s.Offset)[0].Int()
	}
	r.move(point)
	element := r.element(&r.k.Accesses[s.Access], offset)
	if s.Merge != nil {
		value = Call(s.Merge.Combine, []dtype.Scalar{dtype.Read(value[0].Type, element)}, value)
	}
	copy(element, binary.LittleEndian.AppendUint64(nil, value[0].Bits))
}

// runner holds the state of one Run.
type runner struct {
	k       *kernel.Kernel
	buffers []Buffer
	params  []uint64
	at      []int            // the current point's indices
	reduced [][]dtype.Scalar // for the current outer point
	scanned [][]dtype.Scalar // a scan's results, by inner point
	err     error            // of the first Check that failed
}

// move sets the indices to those of a row-major position.
func (r *runner) move(point int) {
	for d := len(r.at) - 1; d >= 0; d-- {
		r.at[d], point = point%r.k.Dims[d], point/r.k.Dims[d]
	}
}

func (r *runner) position(a *kernel.Access) int64 {
	position := a.Offset
	for d, stride := range a.Strides {
		position += stride * int64(r.at[d])
	}
	return position
}

func (r *runner) element(a *kernel.Access, offset int64) []byte {
	b, size := r.buffers[a.Buffer], int64(r.k.Buffers[a.Buffer].Size())
	return b.Data[b.Offset+(r.position(a)+offset)*size:][:size]
}

// evaluate returns the wanted values at a point.
func (r *runner) evaluate(point int, wanted ...kernel.Value) []dtype.Scalar {
	known := make([]dtype.Scalar, len(r.k.Body)+1)
	var value func(v kernel.Value) dtype.Scalar
	value = func(v kernel.Value) dtype.Scalar {
		if known[v].Type == dtype.Invalid {
			in := r.k.Body.At(v)
			var args []dtype.Scalar
			for _, arg := range in.Operands() {
				args = append(args, value(arg))
			}
			known[v] = r.instr(point, in, args)
		}
		return known[v]
	}
	results := make([]dtype.Scalar, len(wanted))
	for i, v := range wanted {
		results[i] = value(v)
	}
	return results
}

func (r *runner) instr(point int, in *kernel.Instr, args []dtype.Scalar) dtype.Scalar {
	r.move(point)
	switch in.Op {
	case kernel.Const:
		return dtype.Scalar{Type: in.Type, Bits: in.Imm}
	case kernel.Param:
		return dtype.Scalar{Type: in.Type, Bits: r.params[in.Imm]}
	case kernel.Load:
		return dtype.Read(in.Type, r.element(&r.k.Accesses[in.Imm], append(args, dtype.Int(0))[0].Int()))
	case kernel.Index:
		return dtype.Int(r.position(&r.k.Accesses[in.Imm])).To(in.Type)
	case kernel.Check:
		if r.err == nil && args[0].Bits == 0 {
			r.err = fault.BadIndex(args[2].Int(), int64(in.Imm))
		}
		return args[1]
	case kernel.Reduced:
		i, accumulator := in.Reduction()
		_, inner := r.k.Points()
		if r.k.Scans() {
			return r.scan(&r.k.Reductions[i], point-point%inner, point%inner)[accumulator]
		}
		if r.reduced[i] == nil {
			r.reduced[i] = r.reduce(&r.k.Reductions[i], point-point%inner, inner)
		}
		return r.reduced[i][accumulator]
	}
	return Apply(in.Op, in.Type, args...)
}

// reduce merges n points, starting at a row-major position, by halves.
func (r *runner) reduce(red *kernel.Reduction, first, n int) []dtype.Scalar {
	if n == 1 {
		return Call(red.Reducer.Combine, red.Reducer.Identity, r.evaluate(first, red.Inputs...))
	}
	return Call(red.Reducer.Combine, r.reduce(red, first, n/2), r.reduce(red, first+n/2, n-n/2))
}

// scan returns the running result at inner point i of the row that starts at first.
func (r *runner) scan(red *kernel.Reduction, first, i int) []dtype.Scalar {
	for n := len(r.scanned); n <= i; n++ {
		before := red.Reducer.Identity
		if n > 0 {
			before = r.scanned[n-1]
		}
		r.scanned = append(r.scanned, Call(red.Reducer.Combine, before, r.evaluate(first+n, red.Inputs...)))
	}
	return r.scanned[i]
}

// Call applies a reducer's function to two tuples.
func Call(f *kernel.Func, x, y []dtype.Scalar) []dtype.Scalar {
	r := &runner{k: &kernel.Kernel{Body: f.Body}}
	for _, s := range append(x[:len(x):len(x)], y...) {
		r.params = append(r.params, s.Bits)
	}
	return r.evaluate(0, f.Results...)
}
