package wefttest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/ir/dtype"
)

// Expect checks x's type and elements. It compares them as text, in which NaN
// equals itself and the zeros differ.
func Expect[T weft.Element](t testing.TB, x *weft.Array, want ...T) {
	t.Helper()
	if got := Elements[T](t, x); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// ExpectShape checks that x has no error, and has the given shape.
func ExpectShape(t testing.TB, x *weft.Array, want ...int) {
	t.Helper()
	if err := x.Err(); err != nil || !slices.Equal(x.Shape(), want) {
		t.Errorf("got shape %v and error %v, want shape %v", x.Shape(), err, want)
	}
}

// ExpectEqual checks that each of the results has the wanted elements.
func ExpectEqual[T weft.Element](t *testing.T, results []*weft.Array, want []T) {
	t.Helper()
	for _, x := range results {
		if !slices.Equal(Elements[T](t, x), want) {
			t.Errorf("a result of shape %v differs", x.Shape())
		}
	}
}

// ExpectSame compares bits, except that any NaN stands for any other.
func ExpectSame(t testing.TB, got, want *weft.Array) {
	t.Helper()
	g, w, typ := RawBytes(t, got), RawBytes(t, want), want.DType()
	if got.DType() != typ || !slices.Equal(got.Shape(), want.Shape()) {
		t.Fatalf("got %v%v, want %v%v", got.DType(), got.Shape(), typ, want.Shape())
	}
	for at := 0; at < len(w); at += typ.Size() {
		if a, b := dtype.Read(typ, g[at:]), dtype.Read(typ, w[at:]); a != b && a.String() != b.String() {
			t.Fatalf("element %d is %v, want %v", at/typ.Size(), a, b)
		}
	}
}

// ExpectClose checks that each of the float32 results is within a relative error of want.
func ExpectClose(t *testing.T, results []*weft.Array, want []float64, relative float64) {
	t.Helper()
	for _, y := range results {
		got := Elements[float32](t, y)
		if len(got) != len(want) {
			t.Fatalf("got %d elements, want %d", len(got), len(want))
		}
		for i, v := range want {
			if !(math.Abs(float64(got[i])-v) <= relative*math.Abs(v)) {
				t.Fatalf("element %d of shape %v is %v, want %v", i, y.Shape(), got[i], v)
			}
		}
	}
}

// ExpectNear allows an error relative to 1 or the wanted value, whichever is greater.
func ExpectNear(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	same := 0
	if !slices.EqualFunc(got, want, func(g, w float64) bool {
		same++
		return g == w || math.IsNaN(g) && math.IsNaN(w) || !math.IsInf(w, 0) && math.Abs(g-w) <= tolerance*max(1, math.Abs(w))
	}) {
		from := max(same-1, 0)
		t.Errorf("%s: from element %d, got %v, want %v", what, from, got[from:min(len(got), from+24)], want[from:min(len(want), from+24)])
	}
}

// ExpectError checks that err is a *weft.Error of a kind, whose text has the given parts.
func ExpectError(t testing.TB, err, kind error, parts ...string) {
	t.Helper()
	if _, ok := errors.AsType[*weft.Error](err); !ok || !errors.Is(err, kind) {
		t.Errorf("got the error %v, want a *weft.Error for %q", err, kind)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error %q does not say %q", err, part)
		}
	}
}

// ExpectFailure is ExpectError for the outcome of x.
func ExpectFailure(t testing.TB, x *weft.Array, kind error, parts ...string) {
	t.Helper()
	ExpectError(t, x.Wait(context.Background()), kind, parts...)
}

// ErrorOf drops the first of two results.
func ErrorOf[T any](_ T, err error) error { return err }

// ExpectOn checks the elements of x, and that it is on view's device.
func ExpectOn(t *testing.T, x *weft.Array, view *weft.Runtime, want ...float32) {
	t.Helper()
	if Expect(t, x, want...); x.Device() != view.DefaultDevice() {
		t.Errorf("the array is on %v, want %v", x.Device(), view.DefaultDevice())
	}
}

// ExpectActive checks how many bytes the arrays on rt's device hold.
func ExpectActive(t *testing.T, rt *weft.Runtime, want int64) {
	t.Helper()
	if got := rt.DefaultDevice().Allocator().Stats().Active; got != want {
		t.Errorf("arrays hold %d bytes, want %d", got, want)
	}
}

// ExpectPlan checks the start of f's explanation, and that it has the other parts.
func ExpectPlan(t *testing.T, f func(...*weft.Array) []*weft.Array, args []*weft.Array, start string, parts ...string) {
	t.Helper()
	plan, err := weft.Compile(args[0].Runtime(), f).Explain(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	if !strings.HasPrefix(plan, start+" on ") || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(plan, part) }) {
		t.Errorf("want %s with %q, got\n%s", start, parts, plan)
	}
}
