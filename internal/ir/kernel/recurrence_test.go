package kernel_test

import (
	"fmt"
	"testing"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

func average() *kernel.Kernel {
	s := newSketch("i", "k")
	s.k.Name, s.k.Dims = "average", []int{8, 1000}
	first, mean := s.float("i"), s.Carried(dtype.Float32, 0)
	next := s.Apply(kernel.Add, mean, s.Apply(kernel.Mul, s.Apply(kernel.Sub, s.float("ki"), mean), s.number(0.25)))
	s.k.Recurrence = &kernel.Recurrence{Carries: []kernel.Carry{{Init: first, Next: next}}}
	s.store(next, "ki")
	return s.store(mean, "i")
}

// doubling also has a carry that nothing needs, between the two that it does.
func doubling() *kernel.Kernel {
	s := newSketch("", "k")
	s.k.Name, s.k.Dims = "doubling", []int{1}
	first, unused, x := s.float(""), s.Carried(dtype.Float32, 1), s.Carried(dtype.Float32, 2)
	next, limit := s.Apply(kernel.Add, x, x), s.number(100)
	s.k.Recurrence = &kernel.Recurrence{While: true, Carries: []kernel.Carry{
		{Init: s.Apply(kernel.Lt, first, limit), Next: s.Apply(kernel.Lt, next, limit)},
		{Init: first, Next: s.Apply(kernel.Add, unused, x)},
		{Init: first, Next: next},
	}}
	return s.store(x, "")
}

func ExampleRecurrence() {
	fmt.Print(average())
	// Output:
	// kernel average(b0 float32, b1 float32, b2 float32, b3 float32)
	//   outer i0 < 8
	//   steps k0 < 1000
	//   v1 float32 = load b0[i0]
	//   v2 float32 = carry v1, then v7
	//   v3 float32 = load b1[i0 + 8*k0]
	//   v4 float32 = subtract(v3, v2)
	//   v5 float32 = 0.25
	//   v6 float32 = multiply(v4, v5)
	//   v7 float32 = add(v2, v6)
	//   store b2[i0 + 8*k0] = v7
	//   store b3[i0] = v2
}

func ExampleRecurrence_pruned() {
	k := doubling()
	k.Prune()
	fmt.Print(k)
	// Output:
	// kernel doubling(b0 float32, b1 float32)
	//   steps if v5, then while v6
	//   v1 float32 = load b0[0]
	//   v2 float32 = carry v1, then v3
	//   v3 float32 = add(v2, v2)
	//   v4 float32 = 100
	//   v5 bool = less(v1, v4)
	//   v6 bool = less(v3, v4)
	//   store b1[0] = v2
}

func TestKeysTellRecurrencesApart(t *testing.T) {
	seen := map[string]bool{doubling().Key(): true}
	for i, change := range []func(r *kernel.Recurrence){
		func(r *kernel.Recurrence) { r.While = false },
		func(r *kernel.Recurrence) { r.Carries[2].Init = r.Carries[0].Init },
		func(r *kernel.Recurrence) { r.Carries[2].Next = r.Carries[1].Next },
	} {
		k := doubling()
		if change(k.Recurrence); seen[k.Key()] {
			t.Errorf("change %d leaves the key as it was", i)
		}
		seen[k.Key()] = true
	}
}
