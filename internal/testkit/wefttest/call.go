package wefttest

import (
	"math"
	"reflect"
	"testing"

	"github.com/weft/weft"
)

// Single adapts a function to Compile.
func Single(f func(in ...*weft.Array) *weft.Array) func(...*weft.Array) []*weft.Array {
	return func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in...)} }
}

// BothWays returns f of args as computed eagerly, and compiled.
func BothWays(f func(in ...*weft.Array) *weft.Array, args ...*weft.Array) []*weft.Array {
	return []*weft.Array{f(args...), weft.JIT(args[0].Runtime(), Single(f))(args...)[0]}
}

// Call returns the results of p, which must not fail.
func Call(t *testing.T, p *weft.Program, args ...*weft.Array) []*weft.Array {
	t.Helper()
	out, err := p.Call(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// SlopeOf is Grad for a function of one array, whose result it sums.
func SlopeOf(f func(*weft.Array) *weft.Array) func(*weft.Array) *weft.Array {
	grad := weft.Grad(func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0]).Sum()} }, weft.GradConfig{})
	return func(x *weft.Array) *weft.Array { return grad(x)[0] }
}

// CallEveryMethod calls each of receiver's methods with zero arguments, and then
// again with the given values wherever they fit. It passes each result to visit.
func CallEveryMethod(t *testing.T, receiver any, visit func(method string, result any), values ...any) {
	v := reflect.ValueOf(receiver)
	for i := range v.NumMethod() {
		name, method := v.Type().Method(i).Name, v.Method(i)
		for _, offered := range [][]any{nil, values} {
			var args []reflect.Value
			for in := range method.Type().Ins() {
				args = append(args, reflect.Zero(in))
				for _, value := range offered {
					if reflect.TypeOf(value).AssignableTo(in) {
						args[len(args)-1] = reflect.ValueOf(value)
					}
				}
			}
			t.Run(name, func(*testing.T) {
				call := method.Call
				if method.Type().IsVariadic() {
					call = method.CallSlice
				}
				for _, result := range call(args) {
					visit(name, result.Interface())
				}
			})
		}
	}
}

// GELU is the tanh approximation of GELU, written out in simpler ops.
func GELU(in ...*weft.Array) *weft.Array {
	x := in[0]
	return x.Mul(0.5).Mul(x.Add(x.Pow(3).Mul(0.044715)).Mul(math.Sqrt(2 / math.Pi)).Tanh().Add(1))
}

// AlongRows reduces the last axis, and keeps it with length 1.
var AlongRows = weft.ReduceConfig{Axes: []int{-1}, KeepDims: true}

// Softmax is softmax along the last axis, written out in simpler ops.
func Softmax(in ...*weft.Array) *weft.Array {
	e := in[0].Sub(in[0].Reduce(weft.ReduceMax, AlongRows)).Exp()
	return e.Div(e.Reduce(weft.ReduceSum, AlongRows))
}
