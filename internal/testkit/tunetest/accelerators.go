package tunetest

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
)

// accelerate sets the lists until the test ends.
func (s suite) accelerate(t *testing.T, a weft.Accelerators) {
	before := s.rt.Accelerators()
	succeeds(t, s.rt.SetAccelerators(a))
	t.Cleanup(func() { succeeds(t, s.rt.SetAccelerators(before)) })
}

func (s suite) runsAs(t *testing.T, implementation string, f func(*weft.Array) *weft.Array) {
	t.Helper()
	if plan := s.explain(t, f, matrix(s.rt, rows)); !strings.Contains(plan, "runs as "+implementation+"\n") {
		t.Errorf("want the %s implementation:\n%s", implementation, plan)
	}
}

func (s suite) accelerators(t *testing.T) {
	for trailing, list := range map[string][]weft.Accelerator{"contiguous": {weft.AccelerateContiguous}, "generic": nil} {
		t.Run(trailing, func(t *testing.T) {
			s.accelerate(t, weft.Accelerators{Routines: list})
			tuner := s.optimize(t, weft.TuneConfig{})
			for _, c := range []struct {
				axes           []int
				implementation string
				want           []float32
			}{{nil, trailing, wholeSum}, {[]int{1}, trailing, rowSums}, {[]int{0}, "generic", columnSums}} {
				sum, before := func(x *weft.Array) *weft.Array { return x.Sum(c.axes...) }, records(t, tuner)
				expect(t, sum(matrix(s.rt, rows)), c.want)
				s.runsAs(t, c.implementation, sum)
				for _, r := range records(t, tuner) {
					if !slices.ContainsFunc(before, sameProblem(r)) && r.Implementation != c.implementation {
						t.Errorf("the sum along %v was searched as %s, want %s", c.axes, r.Implementation, c.implementation)
					}
				}
			}
			if tuner.Searches() != 3 || tuner.Len() != 3 {
				t.Errorf("%d searches and %d records, want 3 of each", tuner.Searches(), tuner.Len())
			}
		})
	}
}

func (s suite) lists(t *testing.T) {
	all := []weft.Accelerator{weft.AccelerateProduct, weft.AccelerateContiguous}
	if got := s.rt.Accelerators(); !reflect.DeepEqual(got, weft.Accelerators{Routines: all, Reductions: all}) {
		t.Errorf("the default lists are %v", got)
	}
	mine := customSum("mine")
	custom := func(x *weft.Array) *weft.Array { return mine.Apply([]int{1}, x)[0] }
	multiply := func(x *weft.Array) *weft.Array { return x.MatMul(matrix(s.rt, columns)) }

	s.accelerate(t, weft.Accelerators{Routines: all})
	s.runsAs(t, "contiguous", sumOfRows)
	s.runsAs(t, "product", multiply)
	s.runsAs(t, "generic", custom)

	lists := weft.Accelerators{Reductions: all[1:]}
	s.accelerate(t, lists)
	s.runsAs(t, "generic", sumOfRows)
	s.runsAs(t, "generic", multiply)
	s.runsAs(t, "contiguous", custom)
	expect(t, multiply(matrix(s.rt, rows)), product)

	err := s.rt.SetAccelerators(weft.Accelerators{Routines: all, Reductions: []weft.Accelerator{"turbo"}})
	if !errors.Is(err, weft.ErrArgument) || !strings.Contains(err.Error(), `"turbo"`) {
		t.Errorf("an unknown accelerator gives %v", err)
	}
	if got := s.other.Accelerators(); !reflect.DeepEqual(got, lists) {
		t.Errorf("another view has the lists %v, want %v", got, lists)
	}
}
