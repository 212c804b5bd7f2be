package proptest

import (
	"math"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

var matmulStep = step{
	text:   "MatMul(%s, %s)",
	merges: true,
	run:    func(in []weft.Operand) *weft.Array { return in[0].(*weft.Array).MatMul(in[1].(*weft.Array)) },
	want:   func(in []tensor) expectation { return matmul(in[0], in[1]) },
}

// matmulShape returns the shape of a product, if the operands have one.
func matmulShape(x, y []int) (shape []int, ok bool) {
	if len(x) == 0 || len(y) == 0 || x[len(x)-1] != y[max(len(y)-2, 0)] {
		return nil, false
	}
	shape, ok = broadcast(x[:max(len(x)-2, 0)], y[:max(len(y)-2, 0)])
	if len(x) > 1 {
		shape = append(shape, x[len(x)-2])
	}
	if len(y) > 1 {
		shape = append(shape, y[len(y)-1])
	}
	return shape, ok
}

func matmul(x, y tensor) expectation {
	t := promote(x, y)
	shape, _ := matmulShape(x.shape, y.shape)
	e := expectation{typ: t, shape: shape}
	k := x.shape[len(x.shape)-1]
	if len(x.shape) == 1 {
		x = x.reshape([]int{1, k})
	}
	if len(y.shape) == 1 {
		y = y.reshape([]int{k, 1})
	}
	x, y = x.cast(t).cast(accumulator(t)), y.cast(t).cast(accumulator(t)).transpose(lastTwoSwapped(len(y.shape)))

	// Rows and columns are numbered in tensors that broadcast against each other.
	rows := numbered(append(slices.Clone(x.shape[:len(x.shape)-1]), 1))
	columns := numbered(slices.Insert(slices.Clone(y.shape[:len(y.shape)-1]), len(y.shape)-2, 1))
	full, _ := broadcast(rows.shape, columns.shape)
	for index := range indices(full) {
		row, column := x.data[int(rows.at(index).Bits)*k:][:k], y.data[int(columns.at(index).Bits)*k:][:k]
		e.data = append(e.data, dot(x.typ, row, column).through(func(s scalar) scalar { return s.To(t) }))
	}
	return e
}

func lastTwoSwapped(rank int) []int {
	axes := make([]int, rank)
	for a := range axes {
		axes[a] = a
	}
	axes[rank-2], axes[rank-1] = rank-1, rank-2
	return axes
}

// numbered returns 0, 1, 2, … in a shape.
func numbered(shape []int) tensor {
	next := int64(-1)
	return tabulate(weft.Int64, shape, func([]int) scalar {
		next++
		return dtype.Int(next)
	})
}

// dot allows floats the error of adding the products one after another.
func dot(t weft.DType, x, y []scalar) interval {
	if !t.IsFloat() {
		var total int64
		for i := range x {
			total += x[i].Int() * y[i].Int()
		}
		return only(dtype.Int(total).To(t))
	}
	var s series
	for i := range x {
		a, b := x[i].Float(), y[i].Float()
		s.rounded = s.rounded || !multipliesExactly(a, b, t)
		s.add(float64(a * b))
	}
	total := s.total(t, len(x))
	if t == weft.Float32 && cpu.X86.HasAVX512BF16 {
		total = allowFlushing(total, x, y)
	}
	return total
}

// allowFlushing widens the interval for a sum of products of float32s, if those could be cast from bfloat16s.
// VDPBF16PS may then drop each term that has a subnormal factor, and each partial sum that is subnormal.
func allowFlushing(total interval, x, y []scalar) interval {
	const leastNormal = 0x1p-126
	var less, more float64 // how far the sum may move
	fine := false          // whether a partial sum can be subnormal
	for i := range x {
		if (x[i].Bits|y[i].Bits)&0xffff != 0 {
			return total
		}
		a, b := x[i].Float(), y[i].Float()
		if least := min(math.Abs(a), math.Abs(b)); least > 0 && least < leastNormal {
			less, more = less+max(a*b, 0), more+max(-a*b, 0)
		}
		fine = fine || a*b != 0 && isFinite(a*b) && grain(a*b) < leastNormal
	}
	if fine {
		less, more = less+float64(len(x))*leastNormal, more+float64(len(x))*leastNormal
	}
	if !isFinite(less + more) { // an infinity times a subnormal may be NaN
		return anything(weft.Float32)
	} else if less+more == 0 || !isFinite(total.lo.Float()) {
		return total
	}
	return interval{dtype.Float(total.lo.Float() - less).To(weft.Float32), dtype.Float(total.hi.Float() + more).To(weft.Float32)}
}

// maxWork bounds a product's multiplications, in multiples of the limit on size.
const maxWork = 24

// withCheapWork often puts elementwise ops before the factors of a product, of the kind
// that a compiler does as it packs them: a widening cast, a scale or an offset.
func (g *generator) withCheapWork(x, y *node) (*node, *node) {
	cheap := func(x *node) *node {
		for range g.IntN(3) {
			op := elementwiseOp(pick(g, []string{"Mul", "Mul", "Add", "Sub", "Maximum"}))
			switch g.IntN(4) {
			case 0:
				x = g.apply(conversion(g.dtype()).step(), x)
			case 1: // as with quantised weights
				x = g.apply(conversion(g.mainType).step(), g.apply(conversion(pick(g, g.types)).step(), x))
			case 2:
				x = g.apply(op.step(), x, number(g.number(x.typ)))
			default: // a value for each row, column or element
				x = g.apply(op.step(), x, g.withShape(g.narrowed(x.shape)))
			}
		}
		return x
	}
	if g.chance(2) {
		return x, y
	}
	return cheap(x), cheap(y)
}

// matmul multiplies a node by one that suits it, on either side.
func (g *generator) matmul() {
	x := g.recent()
	if len(x.shape) == 0 {
		return
	}
	onLeft := g.chance(3)
	ordered := func(other []int) (left, right []int) {
		return either(onLeft, other, x.shape), either(onLeft, x.shape, other)
	}
	suits := func(other []int) bool {
		left, right := ordered(other)
		shape, ok := matmulShape(left, right)
		return ok && g.fits(shape) && g.fits(other) && size(shape)*left[len(left)-1] <= maxWork*g.limit
	}
	y := g.operand(suits, func() []int {
		k, batch := x.shape[len(x.shape)-1], g.related(x.shape[:max(len(x.shape)-2, 0)])
		if onLeft {
			k = x.shape[max(len(x.shape)-2, 0)]
		}
		if g.chance(8) {
			return []int{k}
		}
		return append(batch, either(onLeft, []int{g.length(), k}, []int{k, g.length()})...)
	})
	if y != nil {
		x, y = g.withCheapWork(x, y)
		g.apply(matmulStep, either(onLeft, y, x), either(onLeft, x, y))
	}
}
