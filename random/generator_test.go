package random_test

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/testrt"
	"github.com/weft/weft/random"
)

func seed(t *testing.T, rt *weft.Runtime, seed uint64) {
	t.Helper()
	if err := rt.Seed(seed); err != nil {
		t.Fatal(err)
	}
}

func noisy(x *array) *array {
	return x.Add(random.Uniform(x.Runtime().NextKey(), x.DType(), 0, 1, x.Shape()...))
}

func TestSeedingRestartsOneDevice(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	other := rt.On(rt.Devices()[1])
	if slices.Equal(values(t, rt.NextKey()), values(t, other.NextKey())) {
		t.Error("two devices that were never seeded gave the same key")
	}
	for range 2 {
		seed(t, rt, 42)
		for i, want := range random.Split(random.Key(rt, 42), 3) {
			seed(t, other, 7)
			if key := other.NextKey(); key.Device() != other.DefaultDevice() {
				t.Errorf("the key is on %v", key.Device())
			}
			if got := rt.NextKey(); !slices.Equal(values(t, got), values(t, want)) {
				t.Errorf("key %d is %v, want %v", i, got, want)
			}
		}
	}
}

func TestCompiledDrawsWhatEagerDoes(t *testing.T) {
	rt := testrt.Open(t, weft.WithCPUDevices(2))
	model := func(layer func(*array) *array) func(*array) *array {
		return func(x *array) *array {
			x.Runtime().NextKey() // unused, and still counted
			return layer(layer(x).Mul(3))
		}
	}
	closure := func(x *array) *array { // has to be inlined after its own trace has begun
		return weft.JIT(rt, func(y *array) *array { return model(noisy)(y.Add(x)) })(rt.Zeros(weft.Float32))
	}
	var want []float64
	for _, f := range []func(*array) *array{
		model(noisy), weft.JIT(rt, model(noisy)), weft.JIT(rt, model(weft.JIT(rt, noisy))), weft.JIT(rt, closure),
	} {
		for _, d := range rt.Devices()[:2] {
			seed(t, rt.On(d), 5)
			x := rt.On(d).Zeros(weft.Float32, 4)
			got := slices.Concat(values(t, f(x)), values(t, f(x)))
			if want == nil {
				want = got
			}
			if !slices.Equal(got, want) || slices.Equal(got[:4], got[4:]) {
				t.Errorf("two calls on %v gave %v, want %v", d, got, want)
			}
		}
	}
}

func TestConcurrentDrawsNeverRepeat(t *testing.T) {
	const goroutines, each = 4, 500
	rt := testrt.Open(t)
	seed(t, rt, 42)
	x := rt.Zeros(weft.Bool)
	eager := func(x *array) *array { return random.Bits(x.Runtime().NextKey(), weft.Uint64) }
	draws := [2]func(*array) *array{eager, weft.JIT(rt, eager)}
	var seen sync.Map
	var wg sync.WaitGroup
	for range goroutines {
		wg.Go(func() {
			for i := range each {
				v, err := weft.Item[uint64](draws[i%2](x))
				if _, again := seen.LoadOrStore(v, true); again || err != nil {
					t.Errorf("got %x again, or %v", v, err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestNoiseIsNeverFrozenIntoATrace(t *testing.T) {
	rt := testrt.Open(t)
	x := rt.Zeros(weft.Float32, 2)
	for name, f := range map[string]func(*array) *array{
		"captured runtime":  func(y *array) *array { return y.Add(random.Normal(rt.NextKey(), weft.Float32)) },
		"captured array":    func(y *array) *array { return y.Add(noisy(x)) },
		"call of constants": func(y *array) *array { return y.Add(weft.JIT(rt, noisy)(x)) },
	} {
		if err := weft.JIT(rt, f)(x).Err(); !errors.Is(err, weft.ErrTracer) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := weft.Compile(rt, func(...*array) []*array { return []*array{rt.NextKey()} }).Call(t.Context()); !errors.Is(err, weft.ErrTracer) {
		t.Errorf("no arguments: got %v", err)
	}
	weft.JIT(rt, func(y *array) *array {
		if !errors.Is(y.Runtime().Seed(1), weft.ErrTracer) || !errors.Is(rt.Seed(1), weft.ErrTracer) {
			t.Error("a traced function seeded the generator")
		}
		elsewhere := make(chan error)
		go func() { elsewhere <- rt.NextKey().Err() }()
		if err := <-elsewhere; err != nil {
			t.Errorf("a trace kept another goroutine from drawing: %v", err)
		}
		return y
	})(x)
}
