package kernel

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
)

func TestBoundsOfMasks(t *testing.T) {
	var b Builder
	x, y := b.Emit(Instr{Op: Index, Type: dtype.Int32}), b.Emit(Instr{Op: Index, Type: dtype.Int64, Imm: 1})
	five := b.Const(dtype.Int(5))
	for name, c := range map[string]struct {
		mask Value
		want []Bound // nil if the mask has none
	}{
		"one axis":       {b.Within(x, -2, 7), []Bound{{x, -2, 7}}},
		"two axes":       {b.Both(b.Within(x, 0, 7), b.Within(y, 1, 3)), []Bound{{x, 0, 7}, {y, 1, 3}}},
		"one axis twice": {b.Both(b.Within(x, 0, 7), b.Within(x, 2, 9)), []Bound{{x, 2, 7}}},
		"at most":        {b.Apply(Le, y, five), []Bound{{y, math.MinInt64, 6}}},
		"above":          {b.Apply(Lt, five, y), []Bound{{y, 6, math.MaxInt64}}},
		"either":         {b.Apply(Or, b.Within(x, 0, 7), b.Within(y, 1, 3)), nil},
		"computed":       {b.Both(b.Within(x, 0, 7), b.Apply(Lt, b.Apply(Mul, y, y), five)), nil},
	} {
		if got, ok := (&Kernel{Body: b.Body}).Bounds(c.mask); !slices.Equal(got, c.want) || ok != (c.want != nil) {
			t.Errorf("%s: got %v, %v, want %v", name, got, ok, c.want)
		}
	}
}

func TestMaskedLoadsAreCheckedAndPrinted(t *testing.T) {
	var b Builder
	index := b.Emit(Instr{Op: Index, Type: dtype.Int64})
	inside := b.Within(index, 0, 8)
	sum := b.Apply(Add, b.Load(dtype.Float32, 1, 0, inside), b.Load(dtype.Float32, 1, index, inside))
	k := &Kernel{
		Dims: []int{10}, Outer: 1, Buffers: []dtype.DType{dtype.Float32, dtype.Float32}, Body: b.Body, Stores: []Store{{Access: 2, Value: sum}},
		Accesses: []Access{{NoBuffer, -1, []int64{1}}, {0, -1, []int64{1}}, {1, 0, []int64{1}}},
	}
	if err := k.Check(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"load b0[i0 - 1] if v6\n", "load b0[i0 + v1 - 1] if v6\n"} {
		if !strings.Contains(k.String(), want) {
			t.Errorf("the listing lacks %q:\n%v", want, k)
		}
	}
	k.Body.At(sum - 1).Args = [3]Value{inside, index}
	if k.Check() == nil {
		t.Error("a mask before an offset was accepted")
	}
}
