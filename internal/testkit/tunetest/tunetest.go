// Package tunetest checks that accelerators and the tuner keep their promises on a driver.
// [Run] takes a runtime on that driver's device, and [Benchmark] measures what tuning gains
// there.
//
// No check depends on which candidate wins. Most searches try only the default, since each
// candidate can cost a GPU driver a compilation.
//
// It may import the root package and what is below it.
package tunetest

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/tune"
)

// suite has views of one runtime, on two devices with the same hardware.
type suite struct{ rt, other *weft.Runtime }

// Run checks rt's default device. Other is a view on a second device like it. Where
// a check needs a real search, that has the given number of trials.
func Run(t *testing.T, rt, other *weft.Runtime, trials int) {
	s := suite{rt, other}
	t.Run("accelerators", s.accelerators)
	t.Run("lists", s.lists)
	t.Run("keys", s.keys)
	t.Run("contexts", s.contexts)
	t.Run("searches", func(t *testing.T) { s.searches(t, trials) })
	t.Run("donation", func(t *testing.T) { s.donation(t, trials) })
	t.Run("sharing", s.sharing)
	t.Run("cancellation", s.cancellation)
	t.Run("files", s.files)
	t.Run("misses", s.misses)
	t.Run("hostile parameters", s.hostileParameters)
}

func succeeds(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// optimize tunes until the test ends, by default under its name and with one trial.
func (s suite) optimize(t *testing.T, c weft.TuneConfig) *weft.Tuner {
	t.Helper()
	if c.Key == "" {
		c.Key = t.Name()
	}
	c.MaxTrials, c.Budget = max(c.MaxTrials, 1), time.Hour
	tuner, err := s.rt.Optimize(c)
	succeeds(t, err)
	t.Cleanup(func() {
		succeeds(t, tuner.Close())
		s.rt.ClearTuning(c.Key)
	})
	return tuner
}

func wait(t testing.TB, x *weft.Array) {
	t.Helper()
	succeeds(t, x.Wait(context.Background()))
}

// costs checks how many searches it takes to compute an array.
func costs(t *testing.T, tuner *weft.Tuner, want int, what string, compute func() *weft.Array) {
	t.Helper()
	before := tuner.Searches()
	wait(t, compute())
	if got := tuner.Searches() - before; got != want {
		t.Errorf("%s costs %d searches, want %d", what, got, want)
	}
}

// records returns the tuner's records, as it saves them.
func records(t *testing.T, tuner *weft.Tuner) []tune.Record {
	t.Helper()
	path := filepath.Join(t.TempDir(), "records.json")
	succeeds(t, tuner.Save(path))
	file, err := tune.Read(path)
	succeeds(t, err)
	return file.Records
}

const rows, columns = 40, 64

// element is small and whole, so that no order of adding rounds.
func element(i, j int) float32 { return float32((i*7+j*3)%11 - 5) }

// table returns an m×n matrix in row-major order.
func table(m, n int, at func(i, j int) float32) (data []float32) {
	for i := range m * n {
		data = append(data, at(i/n, i%n))
	}
	return data
}

// matrix has m rows. It is made on the host, and so runs no kernel.
func matrix(rt *weft.Runtime, m int) *weft.Array {
	return weft.FromSlice(rt, table(m, columns, element), m, columns)
}

func total(n int, term func(i int) float32) (sum float32) {
	for i := range n {
		sum += term(i)
	}
	return sum
}

var (
	rowSums    = table(rows, 1, func(i, _ int) float32 { return total(columns, func(j int) float32 { return element(i, j) }) })
	columnSums = table(1, columns, func(_, j int) float32 { return total(rows, func(i int) float32 { return element(i, j) }) })
	wholeSum   = []float32{total(rows, func(i int) float32 { return rowSums[i] })}
	// product is of a matrix and a square one.
	product = table(rows, columns, func(i, j int) float32 {
		return total(columns, func(k int) float32 { return element(i, k) * element(k, j) })
	})
)

func expect(t *testing.T, x *weft.Array, want []float32) {
	t.Helper()
	got, err := weft.ToSlice[float32](x)
	if succeeds(t, err); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func customSum(name string) *weft.Reduction {
	return &weft.Reduction{
		Name: name, Identity: []weft.Operand{0},
		Combine: func(a, b []*weft.Array) []*weft.Array { return []*weft.Array{a[0].Add(b[0])} },
	}
}

func (s suite) compile(f func(x *weft.Array) *weft.Array) *weft.Program {
	return weft.Compile(s.rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{f(in[0])} })
}

func (s suite) explain(t *testing.T, f func(x *weft.Array) *weft.Array, x *weft.Array) string {
	t.Helper()
	plan, err := s.compile(f).Explain(t.Context(), x)
	succeeds(t, err)
	return plan
}

func sumOfRows(x *weft.Array) *weft.Array { return x.Sum(1) }
