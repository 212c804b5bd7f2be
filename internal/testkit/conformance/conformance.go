// Package conformance is the suite that every driver must pass.
//
// [Run] takes a function that opens a device, and tests its memory, queues, semaphores and
// a few hand-written kernels. It reaches the driver through package hal, as weft's arrays
// do, and compares kernels' results with package naive.
//
// Of weft's packages it may import hal and those below it, but not the root.
package conformance

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"go.uber.org/goleak"

	"github.com/weft/weft/hal"
)

// Run tests devices from open, which returns a new one each time. Run closes them.
// It checks for leaked goroutines, so no other test may run beside it.
func Run(t *testing.T, open func(t *testing.T) *hal.Device) {
	for _, c := range []struct {
		name string
		test func(suite)
	}{
		{"Identity", suite.identity},
		{"Figures", suite.figures},
		{"MemoryTypes", suite.memoryTypes},
		{"Transfers", suite.transfers},
		{"LargeTransfers", suite.largeTransfers},
		{"Bounds", suite.bounds},
		{"Usage", suite.usage},
		{"Pooling", suite.pooling},
		{"Order", suite.order},
		{"Semaphores", suite.semaphores},
		{"HostFunctions", suite.hostFunctions},
		{"Failures", suite.failures},
		{"Cancellation", suite.cancellation},
		{"Elementwise", suite.elementwise},
		{"Reductions", suite.reductions},
		{"Scripts", suite.scripts},
		{"Gather", suite.gather},
		{"Events", suite.events},
		{"Close", suite.close},
	} {
		t.Run(c.name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			s := suite{t, open(t), t.Context(), rand.New(rand.NewPCG(1, 2))}
			t.Cleanup(func() { // after those that release buffers
				if active := s.device.Allocator().Stats().Active; active != 0 && !t.Failed() {
					t.Errorf("%d bytes are still in use", active)
				}
				if err := s.device.Close(); err != nil {
					t.Error(err)
				}
				goleak.VerifyNone(t, before, goleak.IgnoreAnyFunction("runtime.handleEvent")) // which js/wasm starts for timers
			})
			c.test(s)
		})
	}
}

// suite is one test with its device.
type suite struct {
	*testing.T
	device *hal.Device
	ctx    context.Context
	random *rand.Rand
}

// pooled is a size that no device serves from the Go heap.
const pooled = 64 << 10

var errBroken = errors.New("broken on purpose")

func (s suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) fails(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s gives %v, want %v", what, err, want)
	}
}

func (s suite) noise(n int64) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(s.random.Uint32()), byte(s.random.Uint32())}).Read(data) // which cannot fail
	return data
}

// allocate returns a buffer that lasts as long as the test.
func (s suite) allocate(spec hal.BufferSpec) *hal.Buffer {
	s.Helper()
	b, err := s.device.Allocator().Allocate(s.ctx, spec)
	s.ok(err)
	s.Cleanup(b.Release)
	return b
}

// upload returns a buffer of the device's own that holds data.
func (s suite) upload(data []byte) *hal.Buffer {
	s.Helper()
	b := s.allocate(hal.BufferSpec{Size: int64(len(data)), Type: hal.DeviceLocal})
	s.ok(b.Write(s.ctx, 0, data))
	return b
}

// everyMemory returns a buffer of each type that the device's queues reach.
func (s suite) everyMemory(size int64) []*hal.Buffer {
	s.Helper()
	host, err := hal.AllocateHost(s.ctx, hal.BufferSpec{Size: size})
	s.ok(err)
	s.Cleanup(host.Release)
	own, pinned := s.allocate(hal.BufferSpec{Size: size}), hal.BufferSpec{Size: size, Type: hal.HostLocal}
	if a := s.device.Allocator(); !own.Type().Has(hal.HostLocal) && a.CanUse(a, pinned) {
		return []*hal.Buffer{own, s.allocate(pinned), host}
	}
	return []*hal.Buffer{own, host}
}

func (s suite) holds(what string, b *hal.Buffer, want []byte) {
	s.Helper()
	got := make([]byte, len(want))
	s.ok(b.Read(s.ctx, 0, got))
	if bytes.Equal(got, want) {
		return
	}
	i := 0
	for got[i] == want[i] {
		i++
	}
	s.Fatalf("after %s, byte %d of %d in %v memory is %#x, want %#x", what, i, len(want), b.Type(), got[i], want[i])
}

func (s suite) newQueue() *hal.Queue {
	s.Helper()
	q, err := s.device.NewQueue()
	s.ok(err)
	return q
}

// first returns the timepoints at which the semaphores reach 1. It leaves out nil ones.
func first(semaphores ...*hal.Semaphore) (all []hal.Timepoint) {
	for _, s := range semaphores {
		if s != nil {
			all = append(all, hal.Timepoint{Semaphore: s, Value: 1})
		}
	}
	return all
}

// submit returns a semaphore that reaches 1 after the commands, which wait until after does.
func (s suite) submit(q *hal.Queue, after *hal.Semaphore, commands ...hal.Command) *hal.Semaphore {
	s.Helper()
	done := new(hal.Semaphore)
	s.ok(q.Submit(s.ctx, hal.Batch{Wait: first(after), Commands: commands, Signal: first(done)}))
	return done
}

func (s suite) wait(done *hal.Semaphore) error { return done.Wait(s.ctx, 1) }

func fill(b *hal.Buffer, value byte) hal.Command { return hal.Fill(b, 0, b.Size(), []byte{value}) }

func filled(b *hal.Buffer, value byte) []byte { return bytes.Repeat([]byte{value}, int(b.Size())) }
