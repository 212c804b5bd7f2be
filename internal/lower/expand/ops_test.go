package expand_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/lower/expand"
)

var samples = flag.Int("samples", 2000, "random operands for each op and type")

var functions = []kernel.Op{
	kernel.Exp, kernel.Log, kernel.Tanh, kernel.Erf, kernel.Pow,
	kernel.Exp2, kernel.Expm1, kernel.Log2, kernel.Log10, kernel.Log1p, kernel.Cbrt, kernel.Hypot,
	kernel.Asin, kernel.Acos, kernel.Atan, kernel.Atan2, kernel.Erfc, kernel.Erfinv, kernel.GELU,
	kernel.Sinh, kernel.Cosh, kernel.Asinh, kernel.Acosh, kernel.Atanh,
}

// exactOps returns the ops on t that reference knows.
func exactOps(t dtype.DType) []kernel.Op {
	ops := []kernel.Op{
		kernel.Add, kernel.Mul, kernel.Abs, kernel.Min, kernel.Max,
		kernel.Eq, kernel.Ne, kernel.Lt, kernel.Le, kernel.Select,
	}
	if t != dtype.Bool {
		ops = append(ops, kernel.Sub, kernel.Neg, kernel.FloorDiv, kernel.Mod, kernel.Rem)
	}
	if t.IsInteger() {
		ops = append(ops, kernel.Quot, kernel.Shl, kernel.Shr, kernel.Pow)
	}
	if t.IsFloat() {
		return append(ops, kernel.Div, kernel.Sqrt, kernel.Floor, kernel.Ceil, kernel.Trunc, kernel.Round)
	}
	return append(ops, kernel.And, kernel.Or, kernel.Xor, kernel.Not)
}

// widest returns the type that shows all of a value held for a t. Casting to it
// reveals a missing wrap or rounding, which a store would make up for.
func widest(t dtype.DType) dtype.DType { return choose(t.IsFloat(), dtype.Float64, dtype.Int64) }

// verify checks that k gives want of each row of columns, on every target.
func verify(t *testing.T, k *kernel.Kernel, columns [][]dtype.Scalar, want func(args []dtype.Scalar) dtype.Scalar) {
	t.Helper()
	var previous string
	for _, target := range targets {
		m := compile(t, k, target)
		if m.Key() == previous {
			continue
		}
		previous = m.Key()
		for i, got := range m.run(len(columns[0]), columns...) {
			if args := row(columns, i); !same(got, want(args)) {
				t.Fatalf("%+v: %v gives %v, want %v", target, args, got, want(args))
			}
		}
	}
}

// verifyHeld is verify for the value that f defines, both stored and widened.
func verifyHeld(t *testing.T, columns [][]dtype.Scalar, f func(*kernel.Builder, []kernel.Value) kernel.Value, want func([]dtype.Scalar) dtype.Scalar) {
	t.Helper()
	var types []dtype.DType
	for _, c := range columns {
		types = append(types, c[0].Type)
	}
	k := elementwise(types, f)
	verify(t, k, columns, want)
	if result := k.Buffers[len(types)]; !isWord(result) {
		k = elementwise(types, func(b *kernel.Builder, args []kernel.Value) kernel.Value {
			return b.Typed(kernel.Cast, widest(result), f(b, args))
		})
		verify(t, k, columns, func(args []dtype.Scalar) dtype.Scalar { return want(args).To(widest(result)) })
	}
}

func TestExactOps(t *testing.T) {
	for _, typ := range dtype.Reals() {
		for _, op := range exactOps(typ) {
			t.Run(fmt.Sprint(op, "/", typ), func(t *testing.T) {
				verifyHeld(t, operands(*samples, operandTypes(op, typ)...),
					func(b *kernel.Builder, args []kernel.Value) kernel.Value { return b.Apply(op, args...) },
					func(args []dtype.Scalar) dtype.Scalar { return reference(op, args) })
			})
		}
	}
}

func TestCast(t *testing.T) {
	for _, from := range dtype.Reals() {
		columns := operands(2**samples, from)
		for _, to := range dtype.Reals() {
			t.Run(fmt.Sprint(from, "/", to), func(t *testing.T) {
				verifyHeld(t, columns,
					func(b *kernel.Builder, args []kernel.Value) kernel.Value { return b.Typed(kernel.Cast, to, args[0]) },
					func(args []dtype.Scalar) dtype.Scalar { return args[0].To(to) })
			})
		}
	}
}

// A value just off a tie of the narrow type goes wrong if it is rounded twice.
func TestCastRoundsOnce(t *testing.T) {
	for to, digits := range map[dtype.DType]int{dtype.Float16: 11, dtype.BFloat16: 8, dtype.Float32: 24} {
		for _, from := range []dtype.DType{dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64, dtype.Float64} {
			var ties, column []dtype.Scalar
			for e := -155; e < 64; e++ {
				for _, m := range []float64{1, 3, 5, float64(int(1)<<digits + 1), float64(int(1)<<digits + 3)} {
					ties = append(ties, dtype.Float(math.Ldexp(m, e)), dtype.Float(math.Ldexp(-m, e)))
				}
			}
			for _, tie := range ties {
				for step := range uint64(3) {
					column = append(column, dtype.Scalar{Type: from, Bits: (tie.To(from).Bits + step - 1) & mask(from)})
				}
			}
			verifyHeld(t, [][]dtype.Scalar{column},
				func(b *kernel.Builder, args []kernel.Value) kernel.Value { return b.Typed(kernel.Cast, to, args[0]) },
				func(args []dtype.Scalar) dtype.Scalar { return args[0].To(to) })
		}
	}
}

func TestBitcast(t *testing.T) {
	for _, from := range dtype.Reals()[1:] {
		for _, to := range dtype.Reals()[1:] {
			if from.Size() != to.Size() {
				continue
			}
			t.Run(fmt.Sprint(from, "/", to), func(t *testing.T) {
				verifyHeld(t, operands(*samples, from),
					func(b *kernel.Builder, args []kernel.Value) kernel.Value { return b.Typed(kernel.Bitcast, to, args[0]) },
					func(args []dtype.Scalar) dtype.Scalar { return dtype.Scalar{Type: to, Bits: args[0].Bits} })
			})
		}
	}
}

// Estimated quotients go wrong next to the multiples of the divisor.
func TestDivisionNearMultiples(t *testing.T) {
	for _, typ := range []dtype.DType{dtype.Int16, dtype.Uint16, dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64} {
		r, columns := newRand(), operands(*samples, typ, typ)
		for i := range columns[0] {
			multiple := columns[0][i].Bits - reference(kernel.Rem, row(columns, i)).Bits
			columns[0][i].Bits = (multiple + r.Uint64N(3) - 1) & mask(typ)
		}
		for _, op := range []kernel.Op{kernel.Quot, kernel.FloorDiv} {
			want := func(args []dtype.Scalar) dtype.Scalar { return reference(op, args) }
			verify(t, oneOp(op, typ), columns, want)

			for i := len(columns[0]) - *samples/10; i < len(columns[0]); i++ {
				x, y := columns[0][i], columns[1][i]
				k := elementwise([]dtype.DType{typ}, func(b *kernel.Builder, args []kernel.Value) kernel.Value {
					return b.Apply(op, args[0], b.Const(y))
				})
				verify(t, k, [][]dtype.Scalar{{x}}, func([]dtype.Scalar) dtype.Scalar { return want(row(columns, i)) })
			}
		}
	}
}

// The residues of fmod come nearest to overflowing when the divisor's fraction
// is all ones, and its reciprocal is least accurate there too.
func TestFmodByLongFractions(t *testing.T) {
	for _, typ := range []dtype.DType{dtype.Float32, dtype.Float64} {
		r, columns := newRand(), operands(*samples, typ, typ)
		fraction := choose[uint64](typ == dtype.Float32, 1<<23-1, 1<<52-1)
		for i := range columns[1] {
			columns[1][i].Bits |= fraction << r.IntN(8*typ.Size()*3/4) & fraction
		}
		verify(t, oneOp(kernel.Rem, typ), columns, func(args []dtype.Scalar) dtype.Scalar { return reference(kernel.Rem, args) })
	}
}

func TestConstantsChangeNoResult(t *testing.T) {
	for _, typ := range dtype.Reals() {
		ops, values := exactOps(typ), edges(typ)
		if typ.IsFloat() {
			ops = append(ops, functions...)
		}
		for _, op := range ops {
			if op == kernel.Select {
				continue
			}
			t.Run(fmt.Sprint(op, "/", typ), func(t *testing.T) {
				general := compile(t, oneOp(op, typ), expand.Target{})
				for i, c := range values {
					// Sides are a set of operands to make constant. All sets
					// see every constant, with a part of the other values.
					for sides := 1; sides < 1<<op.Arity(); sides++ {
						columns := make([][]dtype.Scalar, op.Arity())
						for j := i % 7; j < len(values); j += min(7, len(values)/2) {
							for side := range columns {
								columns[side] = append(columns[side], values[j])
							}
						}
						k := elementwise(operandTypes(op, typ), func(b *kernel.Builder, args []kernel.Value) kernel.Value {
							for side := range args {
								if sides>>side&1 != 0 {
									c := choose(sides == 3 && side == 0, values[i*i%len(values)], c)
									args[side], columns[side] = b.Const(c), slices.Repeat([]dtype.Scalar{c}, len(columns[side]))
								}
							}
							return b.Apply(op, args...)
						})
						n := len(columns[0])
						want := general.run(n, columns...)
						for j, got := range compile(t, k, expand.Target{}).run(n, columns...) {
							if !same(got, want[j]) {
								t.Fatalf("%v with constants %02b gives %v, want %v", row(columns, j), sides, got, want[j])
							}
						}
					}
				}
			})
		}
	}
}

// Chains pass values between ops in forms that no single op meets.
func TestChains(t *testing.T) {
	r, all := newRand(), dtype.Reals()
	for range *samples / 2 {
		type link struct {
			op      kernel.Op
			to      dtype.DType // of a Cast
			operand int         // the earlier value that is the other operand
		}
		var chain []link
		for range 8 {
			chain = append(chain, link{op: kernel.Op(r.IntN(256)), to: all[r.IntN(len(all))], operand: r.IntN(len(chain) + 2)})
		}
		first := all[r.IntN(len(all))]
		columns := make([][]dtype.Scalar, 2)
		for range 16 {
			columns[0], columns[1] = append(columns[0], random(r, first)), append(columns[1], random(r, first))
		}
		// opAt picks from the ops that suit the value so far.
		opAt := func(l link, t dtype.DType) kernel.Op {
			ops := append(exactOps(t), kernel.Cast, kernel.Cast, kernel.Cast, kernel.Cast)
			return ops[int(l.op)%len(ops)]
		}
		verifyHeld(t, columns, func(b *kernel.Builder, values []kernel.Value) kernel.Value {
			for _, l := range chain {
				x, y := values[len(values)-1], values[l.operand]
				switch op := opAt(l, b.Type(x)); op {
				case kernel.Cast:
					x = b.Typed(op, l.to, x)
				case kernel.Select:
					x = b.Apply(op, b.Typed(kernel.Cast, dtype.Bool, values[0]), x, b.Typed(kernel.Cast, b.Type(x), y))
				default:
					x = b.Apply(op, []kernel.Value{x, b.Typed(kernel.Cast, b.Type(x), y)}[:op.Arity()]...)
				}
				values = append(values, x)
			}
			return values[len(values)-1]
		}, func(values []dtype.Scalar) dtype.Scalar {
			for _, l := range chain {
				x, y := values[len(values)-1], values[l.operand]
				switch op := opAt(l, x.Type); op {
				case kernel.Cast:
					x = x.To(l.to)
				case kernel.Select:
					x = reference(op, []dtype.Scalar{values[0].To(dtype.Bool), x, y.To(x.Type)})
				default:
					x = reference(op, []dtype.Scalar{x, y.To(x.Type)}[:op.Arity()])
				}
				values = append(values, x)
			}
			return values[len(values)-1]
		})
	}
}
