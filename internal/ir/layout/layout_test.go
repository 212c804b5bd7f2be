package layout_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// offsets lists where each element lies, in row-major order.
func offsets(shape layout.Shape, strides []int64) []int64 {
	all := []int64{0}
	for a, n := range shape {
		var next []int64
		for _, offset := range all {
			for i := range int64(n) {
				next = append(next, offset+i*strides[a])
			}
		}
		all = next
	}
	return all
}

// randomLayout returns a small layout that is often evenly spaced along some axes.
func randomLayout(r *rand.Rand) *layout.Layout {
	shape := make(layout.Shape, r.IntN(5))
	strides, step := make([]int64, len(shape)), int64(1)
	for a := range slices.Backward(shape) {
		if r.IntN(4) == 0 {
			step = r.Int64N(9) - 4
		}
		shape[a], strides[a] = []int{0, 1, 1, 2, 2, 2, 3, 3, 4, 6}[r.IntN(10)], step
		step *= int64(shape[a])
	}
	return layout.New(dtype.Int8, shape, strides)
}

// shapesOf returns every shape of the given rank and size, which is not 0.
func shapesOf(size, rank int) (all []layout.Shape) {
	if rank == 1 {
		return []layout.Shape{{size}}
	}
	for n := 1; n <= size; n++ {
		if size%n == 0 {
			for _, rest := range shapesOf(size/n, rank-1) {
				all = append(all, append(rest, n))
			}
		}
	}
	return all
}

func TestReshapeFindsStridesWheneverTheyExist(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		l := randomLayout(r)
		want := offsets(l.Shape, l.Strides)
		for _, shape := range shapesOf(max(l.Size, 1), 1+r.IntN(3)) {
			if l.Size == 0 {
				break
			}
			// The only strides that can do are the offsets of the first element's neighbours.
			strides := shape.Strides()
			for a, position := range strides {
				strides[a] = want[position%int64(l.Size)]
			}
			got, possible := l.Reshape(shape), slices.Equal(offsets(shape, strides), want)
			if (got != nil) != possible || possible && !slices.Equal(offsets(got.Shape, got.Strides), want) {
				t.Fatalf("shape %v with strides %v as %v gives %+v", l.Shape, l.Strides, shape, got)
			}
		}
	}
}

func TestFactsAgreeWithTheOffsets(t *testing.T) {
	r, byKey := rand.New(rand.NewPCG(3, 4)), make(map[string]*layout.Layout)
	for range 3000 {
		l := randomLayout(r)
		all := offsets(l.Shape, l.Strides)
		if l.Size != len(all) || l.Dense != slices.Equal(all, offsets(layout.Shape{l.Size}, []int64{1})) {
			t.Fatalf("%+v has the offsets %v", l, all)
		}
		if first, n := l.Extent(); l.Size == 0 && n != 0 || l.Size > 0 && (first != slices.Min(all) || first+n-1 != slices.Max(all)) {
			t.Fatalf("%+v has %d positions from %d", l, n, first)
		}
		if other := byKey[l.Key]; other != nil && (!slices.Equal(other.Shape, l.Shape) || !slices.Equal(other.Strides, l.Strides)) {
			t.Fatalf("%+v and %+v have one key", l, other)
		}
		for end := range len(l.Key) {
			if byKey[l.Key[:end]] != nil {
				t.Fatalf("the key of %+v starts with another", l)
			}
		}
		byKey[l.Key] = l
	}
}

// The results are Python's, for range(5).
func TestRangesWithExtremeBounds(t *testing.T) {
	const absent, least, most = 1234, math.MinInt, math.MaxInt
	for _, c := range []struct {
		lo, hi, step int
		want         []int64
	}{
		{least, most, 1, []int64{0, 1, 2, 3, 4}},
		{most, least, -1, []int64{4, 3, 2, 1, 0}},
		{absent, absent, most, []int64{0}},
		{absent, absent, least, []int64{4}},
		{-2, absent, -2, []int64{3, 1}},
		{absent, -1, -1, nil},
		{least, absent, -1, nil},
		{3, 1, 1, nil},
		{1, -1, 2, []int64{1, 3}},
	} {
		spec := layout.Spec{Lo: c.lo, Hi: c.hi, Step: c.step, HasLo: c.lo != absent, HasHi: c.hi != absent, HasStep: true}
		v, err := layout.Slice(layout.Shape{5}, []layout.Spec{spec})
		if err != nil {
			t.Fatal(err)
		}
		l, first := layout.Dense(dtype.Int8, layout.Shape{5}).View(v)
		got := offsets(l.Shape, l.Strides)
		for i := range got {
			got[i] += first
		}
		if !slices.Equal(got, c.want) || len(got) == 0 && first != 0 {
			t.Errorf("%+v takes %v from %d, want %v", spec, got, first, c.want)
		}
	}
}

func TestLimits(t *testing.T) {
	full, large := slices.Repeat(layout.Shape{1}, layout.MaxRank), layout.Shape{layout.MaxSize}
	if err := errors.Join(full.Check(), large.Check()); err != nil {
		t.Error(err)
	}
	for i, err := range []error{
		append(full, 1).Check(),
		layout.Shape{2, layout.MaxSize}.Check(),
		layout.Shape{0, math.MaxInt, math.MaxInt}.Check(),
		errorOf(layout.Broadcast(large, layout.Shape{2, 1})),
		errorOf(layout.ExpandDims(full, []int{0})),
		errorOf(layout.Slice(full, []layout.Spec{{Kind: layout.NewAxis}})),
	} {
		if !errors.Is(err, fault.Shape) || !strings.Contains(err.Error(), "limit") {
			t.Errorf("case %d gives %v", i, err)
		}
	}
}

func TestReshaped(t *testing.T) {
	for _, c := range []struct{ from, to, want layout.Shape }{
		{layout.Shape{2, 6}, layout.Shape{-1, 4}, layout.Shape{3, 4}},
		{layout.Shape{0, 6}, layout.Shape{2, -1}, layout.Shape{2, 0}},
		{layout.Shape{0, 6}, layout.Shape{0, -1}, nil},
		{layout.Shape{6}, layout.Shape{-2, -3}, nil},
		{layout.Shape{0}, layout.Shape{math.MaxInt/2 + 1, 4}, nil}, // its size wraps to 0
	} {
		if got, err := layout.Reshaped(c.from, c.to); !slices.Equal(got, c.want) || errors.Is(err, fault.Shape) != (c.want == nil) {
			t.Errorf("%v as %v gives %v, %v", c.from, c.to, got, err)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
