package proptest

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/naive"
)

// reduction describes an op that merges rows.
type reduction struct {
	name   string
	op     weft.ReduceOp
	typing func(weft.DType) weft.DType // the type that the elements are cast to
	merge  func(row tensor) interval   // of a row in the accumulator for that type
	traits
}

type traits uint8

const (
	needsElements traits = 1 << iota // an empty row is an error
	givesPosition                    // the result is an int64, whatever the elements are
	takesDType
)

var reductions = []reduction{
	{"Sum", weft.ReduceSum, widened, sum, takesDType},
	{"Mean", weft.ReduceMean, quotient, mean, takesDType},
	{"Max", weft.ReduceMax, unchanged, extreme(kernel.Max), needsElements | takesDType},
	{"Min", weft.ReduceMin, unchanged, extreme(kernel.Min), needsElements | takesDType},
	{"Prod", weft.ReduceProd, widened, product, takesDType},
	{"ArgMax", weft.ReduceArgMax, unchanged, position(kernel.Max), needsElements | givesPosition},
	{"ArgMin", weft.ReduceArgMin, unchanged, position(kernel.Min), needsElements | givesPosition},
	{"All", weft.ReduceAll, truth, product, 0},
	{"Any", weft.ReduceAny, truth, sum, 0},
}

func widened(t weft.DType) weft.DType {
	return either(t.IsFloat(), t, either(t.IsUnsigned(), weft.Uint64, weft.Int64))
}

func (r reduction) step(c weft.ReduceConfig) step {
	text := fmt.Sprintf("%s(%%s, axes=%v", r.name, either[any](c.Axes == nil, "all", c.Axes))
	text += either(c.KeepDims, ", keepdims", "") + either(c.DType == 0, "", ", "+c.DType.String())
	return step{
		text:   text + ")",
		merges: true,
		run:    unary(func(x *weft.Array) *weft.Array { return x.Reduce(r.op, c) }),
		want:   func(in []tensor) expectation { return r.evaluate(in[0], c) },
	}
}

func (r reduction) evaluate(x tensor, c weft.ReduceConfig) expectation {
	t := either(c.DType == 0, r.typing(x.typ), c.DType)
	e := expectation{typ: either(r.traits&givesPosition != 0, weft.Int64, t)}
	var kept, merged []int
	for a, n := range x.shape {
		if c.Axes != nil && !hasAxis(c.Axes, a, len(x.shape)) {
			kept, e.shape = append(kept, a), append(e.shape, n)
		} else if merged = append(merged, a); c.KeepDims {
			e.shape = append(e.shape, 1)
		}
	}
	n := size(lengths(x.shape, merged))
	if n == 0 && r.traits&needsElements != 0 {
		return expectation{refusal: weft.ErrShape}
	}
	rows := x.transpose(append(kept, merged...)).cast(t).cast(accumulator(t))
	for i := range size(e.shape) {
		row := tensor{typ: rows.typ, data: rows.data[i*n:][:n], rounded: x.rounded}
		e.data = append(e.data, r.merge(row).through(func(s scalar) scalar { return s.To(e.typ) }))
	}
	return e
}

func hasAxis(axes []int, a, rank int) bool {
	return slices.Contains(axes, a) || slices.Contains(axes, a-rank)
}

func fold(op kernel.Op, result scalar, row []scalar) scalar {
	for _, s := range row {
		result = naive.Apply(op, s.Type, result, s)
	}
	return result
}

// maxChain is how many terms a sum may add in sequence. Beyond that it must add pairwise,
// which bounds its error.
const maxChain = 64

func sum(row tensor) interval {
	if !row.typ.IsFloat() {
		return only(fold(kernel.Add, scalar{Type: row.typ}, row.data))
	}
	s := series{rounded: row.rounded}
	for _, term := range row.data {
		s.add(term.Float())
	}
	return s.total(row.typ, min(s.terms, maxChain+bits.Len(uint(s.terms))))
}

func mean(row tensor) interval {
	t := quotient(row.typ)
	n := dtype.Int(int64(len(row.data))).To(t)
	return sum(row).through(func(s scalar) scalar { return naive.Apply(kernel.Div, t, s.To(t), n) })
}

func extreme(op kernel.Op) func(tensor) interval {
	return func(row tensor) interval {
		best := fold(op, row.data[0], row.data)
		if row.typ.IsFloat() && best.Float() == 0 && slices.Contains(row.data, naive.Apply(kernel.Neg, row.typ, best)) {
			return around(0, 0, row.typ)
		}
		return only(best)
	}
}

func position(op kernel.Op) func(tensor) interval {
	return func(row tensor) interval {
		best := fold(op, row.data[0], row.data)
		return only(dtype.Int(int64(slices.IndexFunc(row.data, func(s scalar) bool {
			return isNaN(s) || naive.Apply(kernel.Eq, weft.Bool, s, best).Bits != 0
		}))))
	}
}

// series adds floats, and tracks what it needs to bound the error of adding them in any
// other order.
type series struct {
	terms       int
	sum, lost   float64 // of the finite terms, with the rounding errors kept apart
	magnitude   float64 // the sum of their magnitudes
	grain       float64 // the greatest power of two that divides them all
	nonFinite   float64 // the sum of the other terms
	rounded     bool    // the terms are rounded products
	anyPositive bool    // some term has no sign bit
}

func (s *series) add(v float64) {
	s.terms++
	s.anyPositive = s.anyPositive || !math.Signbit(v)
	if !isFinite(v) {
		s.nonFinite += v
	} else if v != 0 {
		next := s.sum + v
		fromV := next - s.sum
		s.sum, s.lost = next, s.lost+((s.sum-(next-fromV))+(v-fromV))
		s.grain = either(s.magnitude == 0, grain(v), min(s.grain, grain(v)))
		s.magnitude += math.Abs(v)
	}
}

// total returns what the sum may be in type t, if no term goes through more than
// depth additions.
func (s *series) total(t weft.DType, depth int) interval {
	f := formatOf(t)
	switch {
	case s.magnitude > f.most/2 || s.rounded && s.nonFinite != 0:
		return anything(t)
	case s.nonFinite != 0:
		return only(dtype.Float(s.nonFinite).To(t))
	case s.rounded || s.magnitude*f.roundoff() >= s.grain && s.magnitude > 0:
		// Beyond depth, one rounding is that of each product and the others are made here.
		slack := float64(depth+4) * f.roundoff() * s.magnitude
		return around(s.sum+s.lost, slack+float64(s.terms)*f.least*f.roundoff()*2, t)
	case s.magnitude == 0 && s.terms > 0 && !s.anyPositive:
		return around(0, 0, t) // its sign depends on whether the sum starts from 0
	}
	return only(dtype.Float(s.sum).To(t))
}

// grain returns the largest power of two that divides v, which is finite and not 0. The
// grain of 12 is 4, and of 0.75 is 0.25.
func grain(v float64) float64 {
	whole := math.Float64bits(math.Abs(v))
	if whole&(1<<52-1) == 0 {
		return math.Abs(v)
	}
	return math.Abs(v) - math.Float64frombits(whole&(whole-1))
}

// multipliesExactly reports whether type t surely holds the product of x and y.
func multipliesExactly(x, y float64, t weft.DType) bool {
	if x == 0 || y == 0 || !isFinite(x) || !isFinite(y) {
		return true
	}
	p := float64(x * y)
	return math.Abs(p) > 0x1p-900 && math.FMA(x, y, -p) == 0 && (t == weft.Float64 || float64(float32(p)) == p)
}

func product(row tensor) interval {
	one := dtype.Int(1).To(row.typ)
	if !row.typ.IsFloat() {
		return only(fold(kernel.Mul, one, row.data))
	}
	// No partial product of the ordinary factors is outside least to most, or has
	// more digits than odd.
	ordinary, special, least, most, odd := 1.0, 1.0, 1.0, 1.0, 1.0
	for _, s := range row.data {
		if v := s.Float(); v == 0 || !isFinite(v) {
			special *= v
		} else {
			ordinary, odd = ordinary*v, odd*(math.Abs(v)/grain(v))
			least, most = least*min(math.Abs(v), 1), most*max(math.Abs(v), 1)
		}
	}
	switch f := formatOf(row.typ); {
	case !math.IsNaN(special) && (least < 2*f.least || most > f.most/2):
		return anything(row.typ)
	case special != 1 || odd*f.roundoff() < 1:
		return only(dtype.Float(special * ordinary).To(row.typ))
	default:
		return around(ordinary, math.Abs(ordinary)*float64(2*len(row.data)+2)*f.roundoff(), row.typ)
	}
}
