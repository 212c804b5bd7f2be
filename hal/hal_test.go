package hal_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/weft/weft/driver/cpu"
	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/testkit/testdevice"
)

// What holds for one device of any driver is tested in package conformance.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const kiB, miB = 1 << 10, 1 << 20

var errBroken = errors.New("broken on purpose")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fails checks the kind of an error and parts of its text.
func fails(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want %v", err, kind)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
}

func errOf[T any](_ T, err error) error { return err }

func prints(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

// closing closes c after the test. A test device then reports what has leaked.
func closing[T interface{ Close() error }](t *testing.T, c T) T {
	t.Cleanup(func() { ok(t, c.Close()) })
	return c
}

func newCPU(t *testing.T, index int, limit int64) *hal.Device {
	return closing(t, must(cpu.NewDevice(cpu.Config{Index: index, MemoryLimit: limit})))
}

func newFake(t *testing.T, index int, info driver.Info) (*hal.Device, *testdevice.Device) {
	fake := testdevice.New(testdevice.Config{Info: info})
	return closing(t, must(access.HAL.NewDevice(fake, index, 0))), fake
}

func hardware(info driver.Info) driver.Device {
	return testdevice.New(testdevice.Config{Info: info, Hardware: true})
}

func newManager(t *testing.T, devices ...*hal.Device) *hal.Manager {
	m := closing(t, new(hal.Manager))
	for _, d := range devices {
		ok(t, m.Register(d))
	}
	return m
}

func allocate(t *testing.T, d *hal.Device, size int64) *hal.Buffer {
	t.Helper()
	b, err := d.Allocator().Allocate(t.Context(), hal.BufferSpec{Size: size})
	ok(t, err)
	t.Cleanup(func() { runtime.KeepAlive(b) })
	return b
}

func at(s *hal.Semaphore, value uint64) []hal.Timepoint {
	if s == nil {
		return nil
	}
	return []hal.Timepoint{{Semaphore: s, Value: value}}
}

// submit returns a semaphore that reaches 1 after the commands, which wait until after does.
func submit(t *testing.T, q *hal.Queue, after *hal.Semaphore, commands ...hal.Command) *hal.Semaphore {
	t.Helper()
	done := new(hal.Semaphore)
	ok(t, q.Submit(context.Background(), hal.Batch{Wait: at(after, 1), Commands: commands, Signal: at(done, 1)}))
	return done
}

func fill(b *hal.Buffer, value byte) hal.Command { return hal.Fill(b, 0, b.Size(), []byte{value}) }

func failWith(err error) hal.Command { return hal.Call(func(context.Context) error { return err }) }

// stall returns a command that runs until it is released.
func stall(t *testing.T) (c hal.Command, release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return hal.Call(func(context.Context) error { <-released; return nil }), release
}

func pause(t *testing.T, fake *testdevice.Device) (resume func()) {
	resume = fake.Pause()
	t.Cleanup(resume)
	return resume
}

// brief returns a context for a call that is expected to block.
func brief(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// blocked starts f, checks that it does not return soon, and returns a wait for its result.
func blocked(t *testing.T, f func() error) (wait func() error) {
	t.Helper()
	result := make(chan error, 1)
	go func() { result <- f() }()
	select {
	case err := <-result:
		t.Fatalf("the call returned %v without waiting", err)
	case <-time.After(20 * time.Millisecond):
	}
	return func() error { return <-result }
}

func contents(t *testing.T, b *hal.Buffer) []byte {
	t.Helper()
	data := make([]byte, b.Size())
	ok(t, b.Read(t.Context(), 0, data))
	return data
}

// Every method is called on nil and zero receivers, and on working ones, with
// each argument its zero value or, for a context, a real one.
func TestZeroValuesNeverPanic(t *testing.T) {
	for _, ctx := range []context.Context{nil, t.Context()} {
		d, _ := newFake(t, 0, driver.Info{})
		for _, receiver := range []any{
			(*hal.Manager)(nil), (*hal.Device)(nil), (*hal.Allocator)(nil), (*hal.Queue)(nil), (*hal.Buffer)(nil), (*hal.Semaphore)(nil),
			new(hal.Manager), new(hal.Device), new(hal.Allocator), new(hal.Queue), new(hal.Buffer), new(hal.Semaphore),
			new(hal.ID), hal.Kind(0), hal.MemoryType(0), hal.Usage(0), hal.MemoryUsage{}, new(hal.Reading[int]),
			allocate(t, d, 8), d.Allocator(), d.Queue(), d, newManager(t, d),
		} {
			for method, call := range reflect.ValueOf(receiver).Methods() {
				if method.Name == "Close" && d.Err() == nil && (receiver == d || receiver == d.Queue()) {
					continue
				}
				var args []reflect.Value
				for in := range call.Type().Ins() {
					if in == reflect.TypeFor[context.Context]() && ctx != nil {
						args = append(args, reflect.ValueOf(ctx))
					} else {
						args = append(args, reflect.Zero(in))
					}
				}
				func() {
					defer func() {
						if r := recover(); r != nil {
							t.Errorf("%T.%s panics: %v", receiver, method.Name, r)
						}
					}()
					if call.Type().IsVariadic() {
						args[len(args)-1] = reflect.ValueOf((*hal.Device)(nil))
					}
					call.Call(args)
				}()
			}
		}
	}
}

func TestBadBatches(t *testing.T) {
	d, _ := newFake(t, 0, driver.Info{})
	b, host := allocate(t, d, 8), newCPU(t, 0, 0)
	var s hal.Semaphore
	ok(t, s.Signal(2))
	for _, batch := range []hal.Batch{
		{Commands: []hal.Command{{}}}, {Commands: []hal.Command{hal.Call(nil)}},
		{Commands: []hal.Command{fill(nil, 0)}}, {Commands: []hal.Command{hal.Copy(b, 0, new(hal.Buffer), 0, 0)}},
		{Wait: []hal.Timepoint{{}}}, {Signal: []hal.Timepoint{{}}}, {Signal: at(&s, 2)}, {Wait: at(&s, 4), Signal: at(&s, 3)},
	} {
		fails(t, d.Queue().Submit(t.Context(), batch), hal.ErrArgument)
	}
	fails(t, host.Queue().Submit(t.Context(), hal.Batch{Commands: []hal.Command{fill(b, 0)}, Signal: at(&s, 3)}), hal.ErrDevice, "cpu:0 cannot reach", "test:0")
	fails(t, s.Signal(2), hal.ErrArgument)
	prints(t, must(s.Query()), "2")
	prints(t, access.HAL.Holders(b), "1")
}
