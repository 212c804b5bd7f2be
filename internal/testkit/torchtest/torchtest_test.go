package torchtest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/wefttest"
)

// recorder keeps the errors of a check that is meant to fail.
type recorder struct {
	testing.TB
	errors string
}

func (r *recorder) Errorf(format string, args ...any) { r.errors += fmt.Sprintf(format, args...) }

func TestCheckFindsMistakes(t *testing.T) {
	rt := Open(t)
	d := NewDraw(t, rt)
	in := []*weft.Array{d.Normal(3, 5), nil, d.Normal(5)}
	for want, f := range map[string]func(x, y *weft.Array) *weft.Array{
		"":                    func(x, y *weft.Array) *weft.Array { return x.Mul(y) },
		"compiled result 0":   func(x, y *weft.Array) *weft.Array { return x.Mul(y).Add(1e-3) },
		"compiled gradient 1": func(x, y *weft.Array) *weft.Array { return x.Mul(y.StopGradient()) },
		"got float16[3 5]":    func(x, y *weft.Array) *weft.Array { return x.Mul(y).AsType(weft.Float16) },
		"got float32[5 3]":    func(x, y *weft.Array) *weft.Array { return x.Mul(y).Transpose() },
		"is NaN":              func(x, y *weft.Array) *weft.Array { return x.Mul(y).Sqrt().Square() },
	} {
		r := &recorder{TB: t}
		Check(r, Case{Go: func(in ...*weft.Array) *weft.Array { return f(in[0], in[2]) }, Torch: "lambda x, _, y: x * y", In: in})
		if !strings.Contains(r.errors, want) || want == "" && r.errors != "" {
			t.Errorf("got the errors %q, want %q", r.errors, want)
		}
	}
	wefttest.Expect[int64](t, Eval(t, rt, "def f(x):\n\treturn x.argmax(), x[:0]", wefttest.Vector(rt, 1, 3, 2))[0], 1)
}
