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
		if k.Recurrence != nil {
			r.loop(o)
			continue
		}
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

// loop runs one member of a recurrence, up to the first step in which a check fails.
func (r *runner) loop(member int) {
	_, steps := r.k.Points()
	var inits, wanted []kernel.Value
	for _, c := range r.k.Recurrence.Carries {
		inits, wanted = append(inits, c.Init), append(wanted, c.Next)
	}
	each, final := r.k.LoopStores()
	for _, s := range each {
		if wanted = append(wanted, s.Value); s.Offset != 0 {
			wanted = append(wanted, s.Offset)
		}
	}
	r.carried = r.evaluate(member*steps, inits...)
	continues := func(step int) bool {
		if r.k.Recurrence.While {
			return r.carried[0].Bits != 0
		}
		return step < steps
	}
	for step := 0; r.err == nil && continues(step); step++ {
		values := r.evaluate(member*steps+step%steps, wanted...)
		r.carried, values = values[:len(inits)], values[len(inits):]
		r.move(member*steps + step%steps)
		for _, s := range each {
			value, offset := values[0], int64(0)
			if values = values[1:]; s.Offset != 0 {
				offset, values = values[0].Int(), values[1:]
			}
			copy(r.element(&r.k.Accesses[s.Access], offset), binary.LittleEndian.AppendUint64(nil, value.Bits))
		}
	}
	for _, s := range final {
		r.store(member*steps, s, r.evaluate(member*steps, s.Value))
	}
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
	carried []dtype.Scalar   // a recurrence's, at the current step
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
		if r.k.Body.IsMasked(in) {
			if args[len(args)-1].Bits == 0 {
				return dtype.Scalar{Type: in.Type}
			}
			args = args[:len(args)-1]
		}
		return dtype.Read(in.Type, r.element(&r.k.Accesses[in.Imm], append(args, dtype.Int(0))[0].Int()))
	case kernel.Index:
		return dtype.Int(r.position(&r.k.Accesses[in.Imm])).To(in.Type)
	case kernel.Check:
		if r.err == nil && args[0].Bits == 0 {
			r.err = fault.BadIndex(args[2].Int(), int64(in.Imm))
		}
		return args[1]
	case kernel.Carried:
		return r.carried[in.Imm]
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
