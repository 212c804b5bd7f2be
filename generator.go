package weft

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/front/threefry"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// generator is a device's source of random keys. Seeding replaces its stream.
type generator struct{ atomic.Pointer[stream] }

// stream gives the encryptions of 0, 1, 2, … under a seed, which all differ.
type stream struct {
	seed  uint64
	drawn atomic.Uint64
}

func (rt *Runtime) generator() *generator {
	g, _ := rt.shared.generators.Load(rt.device, func() (*generator, error) {
		g := new(generator)
		g.Store(&stream{seed: rand.Uint64()}) // which Go seeds from the system's entropy
		return g, nil
	})
	return g
}

const nextKeyOp = "next_key"

var (
	errSeedInTrace = fault.New(fault.Tracer, "a compiled function cannot seed a generator; seed it before the call")
	errFrozenKey   = fault.New(fault.Tracer, "random numbers that are drawn apart from a compiled function's arguments "+
		"would be the same on every call; use x.Runtime().NextKey() for an argument x, or pass a key in")
)

// Seed restarts the generator of the view's device, so that [Runtime.NextKey] gives
// the keys of random.Split(random.Key(rt, seed), n) in turn. Other devices are not
// affected. Until it is seeded, a generator starts from the system's entropy.
//
// Inside a compiled function, which runs only when it is traced, Seed is [ErrTracer].
func (rt *Runtime) Seed(seed uint64) error {
	if err := rt.check(); err != nil {
		return blame("seed", err)
	}
	if rt.trace != nil || rt.shared.callerIsTraced() {
		return blame("seed", errSeedInTrace)
	}
	rt.generator().Store(&stream{seed: seed})
	return nil
}

// NextKey returns a new key for package random from the generator of the view's
// device. No key comes twice from one seeding, however many goroutines draw.
//
// Inside a compiled function, call it on an argument's runtime: x.Runtime().NextKey().
// Each call of the function then takes a new key from the device that it runs on, the
// same one that it would take uncompiled. On a runtime that the function closes
// over, the key would be a constant, so that is [ErrTracer].
func (rt *Runtime) NextKey() *Array {
	if err := rt.check(); err != nil {
		return failed(nextKeyOp, err)
	}
	if rt.trace != nil {
		return rt.trace.nextKey()
	}
	words, err := rt.drawKeys(1)
	if err != nil {
		return failed(nextKeyOp, err)
	}
	return rt.generate(ops.Key, dtype.Scalar{Type: Uint32, Bits: words[0]}, dtype.Scalar{Type: Uint32, Bits: words[1]})
}

// drawKeys returns the words of the next n keys, as launch arguments.
func (rt *Runtime) drawKeys(n int) ([]uint64, error) {
	if rt.shared.callerIsTraced() {
		return nil, errFrozenKey
	}
	s := rt.generator().Load()
	first := s.drawn.Add(uint64(n)) - uint64(n)
	words := make([]uint64, 0, 2*n)
	for i := range uint64(n) {
		key := threefry.Block(threefry.Words(s.seed), threefry.Words(first+i))
		words = append(words, uint64(key[0]), uint64(key[1]))
	}
	return words, nil
}
