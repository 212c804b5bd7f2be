package mpi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testdevice"
	"github.com/weft/weft/internal/testkit/testrt"
)

func init() {
	launched["mismatches"] = mismatches
	launched["wholeArguments"] = wholeArguments
	launched["concurrent"] = concurrent
	launched["signals"] = signals
	launched["absent"] = func(r rank) { r.leaves(func() { time.Sleep(time.Minute) }) }
	launched["exits"] = func(r rank) { r.leaves(func() { syscall.Exit(0) }) }
	launched["killed"] = func(r rank) { r.leaves(func() { _ = self().Kill() }) }
	launched["closes"] = func(r rank) { r.leaves(func() { fmt.Println(r.Close()); time.Sleep(time.Minute) }) }
	launched["fails"] = failsMidway
}

func self() *os.Process {
	p, _ := os.FindProcess(os.Getpid())
	return p
}

func sum(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(in[0])} }

// refuses checks that err is of a kind, and says some things.
func (r rank) refuses(err, kind error, says ...string) {
	r.Helper()
	for _, text := range says {
		if !strings.Contains(fmt.Sprint(err), text) {
			r.Errorf("rank %d: %q does not say %q", r.Rank(), fmt.Sprint(err), text)
		}
	}
	if !errors.Is(err, kind) {
		r.Errorf("rank %d: %v is not %v", r.Rank(), err, kind)
	}
}

// odd returns what the last rank has, or else what the others have.
func odd[T any](r rank, others, last T) T {
	if r.Rank() == r.Size()-1 {
		return last
	}
	return others
}

func mismatches(r rank) {
	rt, g := r.group(1)
	ctx, total, x := r.Context(), weft.PMap(g, sum), rt.Ones(weft.Float32, 1, 2)
	last := fmt.Sprint("rank ", r.Size()-1)
	works := func() {
		r.Helper()
		out, err := total.Call(ctx, x)
		r.must(err)
		r.expect("the sum", out[0], float64(r.Size()), float64(r.Size()))
	}
	works()
	_, err := total.Call(ctx, odd(r, x, rt.Ones(weft.Float32, 1, 3)).Donate())
	r.refuses(err, ErrMismatch, "rank 0 calls", "float32 (2,)", last+" calls", "float32 (3,)")
	works() // with the argument that was donated
	_, err = total.Call(ctx, odd(r, x, x.AsType(weft.Int32)))
	r.refuses(err, ErrMismatch, "int32 (2,)")
	for _, other := range []func(weft.Axis, ...*weft.Array) arrays{
		func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Max(in[0])} },
		func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{ax.Sum(in[0]).Mul(2)} },
		func(_ weft.Axis, in ...*weft.Array) arrays { return in },
	} {
		_, err = weft.PMap(g, odd(r, sum, other)).Call(ctx, x)
		r.refuses(err, ErrMismatch, last)
	}
	_, err = total.Call(ctx, odd(r, x, x.Reshape(7)))
	r.refuses(err, odd(r, ErrMismatch, weft.ErrShape), odd(r, last+" fails", ""), "reshape")
	_, err = total.Call(odd(r, ctx, nil), x)
	r.refuses(err, odd(r, ErrMismatch, weft.ErrArgument), "context")

	_, err = r.Group(ctx, odd(r, rt, nil))
	r.refuses(err, odd(r, ErrMismatch, weft.ErrArgument), "runtime is nil")
	second, err := r.Group(ctx, rt)
	r.must(err)
	_, err = weft.PMap(odd(r, g, second), sum).Call(ctx, x)
	r.refuses(err, ErrMismatch, "different groups")
	works()
}

// wholeArguments checks that an unmapped result is replica 0's, even if the ranks' unmapped arguments differ.
func wholeArguments(r rank) {
	rt, g := r.group(2)
	mine := rt.Full(weft.Float32, 10*r.Rank()+1, 2)
	update := func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{in[0].Add(ax.Max(in[0])), in[0].Flip()} }
	step, most := weft.PMap(g, update, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis)), float64(10*r.Size()-9)
	first, err := step.Call(r.Context(), mine)
	r.must(err)
	second, err := step.Call(r.Context(), first[0])
	r.must(err)
	third, err := step.Call(r.Context(), odd(r, first[0], second[0]))
	r.must(err)
	captured, err := weft.PMap(g, func(weft.Axis, ...*weft.Array) arrays { return arrays{mine.Neg()} }, weft.OutAxes(weft.NoAxis)).Call(r.Context())
	r.must(err)
	for i := range g.Devices() {
		r.expect("the first result", first[0].Shards()[i], 1+most, 1+most)
		r.expect("a view of the argument", first[1].Shards()[i], 1, 1)
		r.expect("the second result", second[0].Shards()[i], 2+2*most, 2+2*most)
		r.expect("the third result", third[0].Shards()[i], 3+3*most, 3+3*most)
		r.expect("a captured array", captured[0].Shards()[i], -1, -1)
	}
}

// concurrent makes a second call while a paused device holds up the first.
func concurrent(r rank) {
	rt, device := testrt.Open(r), testdevice.New(testdevice.Config{})
	on := testrt.On(r, rt, device)
	g, err := r.Group(r.Context(), rt, on.DefaultDevice())
	r.must(err)
	total, x := weft.PMap(g, sum), on.Ones(weft.Int32, 1)
	r.must(x.Wait(r.Context()))
	reached, resume := make(chan struct{}), make(chan struct{})
	device.Hook(testdevice.Execute, sync.OnceValue(func() error {
		close(reached)
		<-resume
		return nil
	}))
	var first sync.WaitGroup
	first.Go(func() {
		out, err := total.Call(r.Context(), x)
		r.must(err)
		r.expect("the sum", out[0], float64(r.Size()))
	})
	<-reached
	_, err = total.Call(r.Context(), x)
	r.refuses(err, weft.ErrUnsupported, "one at a time")
	close(resume)
	first.Wait()
	_, err = total.Call(r.Context(), x)
	r.must(err)
}

func signals(r rank) {
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTERM} {
		heard := make(chan os.Signal, 1)
		signal.Notify(heard, s)
		r.must(self().Signal(s))
		<-heard
		signal.Stop(heard)
	}
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			defer func() { r.refuses(fmt.Errorf("%w: %v", os.ErrInvalid, recover()), os.ErrInvalid, "nil pointer") }()
			var nowhere *int
			*nowhere++
		})
	}
	all.Wait()
}

// leaves has the last rank do something else than join a sum. The others print their errors, and exit as if all were well.
func (r rank) leaves(instead func()) {
	rt, g := r.group(1)
	odd(r, func() {}, instead)()
	total, x := weft.PMap(g, sum), rt.Ones(weft.Float32, 1)
	for range 2 {
		_, err := total.Call(r.Context(), x)
		fmt.Printf("%v; broken: %t, late: %t\n", err, errors.Is(err, ErrBroken), errors.Is(err, context.DeadlineExceeded))
	}
	syscall.Exit(0)
}

// failsMidway has one rank's kernel fail between two collectives.
func failsMidway(r rank) {
	rt, g := r.group(1)
	lookUp := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
		return arrays{ax.Sum(ax.Sum(in[0]).Take(in[1], 0))}
	})
	table := rt.Ones(weft.Float32, 1, 1<<17)
	_, err := lookUp.Call(r.Context(), table, rt.Full(weft.Int32, odd(r, 0, -1<<20), 1, 1<<17))
	r.refuses(err, ErrBroken, "out of range", odd(r, fmt.Sprint("stopped by rank ", r.Size()-1), ""))
	_, err = lookUp.Call(r.Context(), table, rt.Zeros(weft.Int32, 1, 1<<17))
	r.refuses(err, ErrBroken, "earlier failure", "out of range")
	r.refuses(r.Close(), ErrBroken)
	r.must(rt.Close())
	r.reportRefusal()
}

// reportRefusal tells the test that launched the job that its calls failed as they should.
func (r rank) reportRefusal() {
	if !r.Failed() {
		fmt.Println("all refused")
	}
}

func TestFailuresEndTheJob(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
		for scenario, says := range map[string][]string{
			"absent":   {"before psum: timed out after 1.5s of waiting for rank 1", "broken: true, late: true", "earlier failure"},
			"exits":    nil,
			"killed":   nil,
			"closes":   {"rank 1 closes its world", "rank 1 has closed its world"},
			"fails":    {"all refused"},
			"diverges": {"all refused"},
			"endless":  {"all refused"},
		} {
			t.Run(scenario, func(t *testing.T) {
				t.Parallel()
				cmd := launch(t, l, 2, scenario)
				if scenario == "absent" {
					cmd.Env = append(cmd.Env, "WEFT_MPI_TIMEOUT=1.5s")
				}
				out, err := cmd.CombinedOutput()
				if cmd.ProcessState.ExitCode() <= 0 || errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("the job ended with %v\n%s", err, out)
				}
				for _, text := range says {
					if !strings.Contains(string(out), text) {
						t.Errorf("no rank said %q:\n%s", text, out)
					}
				}
			})
		}
	})
}

func TestWrongLibrary(t *testing.T) {
	mpitest.OpenMPI.Find(t)
	mpitest.MPICH.Find(t)
	for _, c := range []struct {
		mpitest.Launcher
		library, says string
	}{
		{mpitest.OpenMPI, mpichNames[0], "does not match the library: Open MPI's mpirun started 2 processes, and the library sees 1"},
		{mpitest.MPICH, openMPINames[0], "does not match the library: MPICH's mpirun started 2 processes, and the library sees 1"},
		{mpitest.MPICH, "libnone.so", "no MPI library loads"},
		{mpitest.MPICH, "libm.so.6", "lacks MPI_"},
	} {
		cmd := launch(t, c.Launcher, 2, "corners", "WEFT_MPI_LIBRARY="+c.library)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), c.says) {
			t.Errorf("%s with %s: %v\n%s", c.Name, c.library, err, out)
		}
	}
}

func TestFailuresInMemory(t *testing.T) {
	for _, ranks := range []int{2, 6} {
		for _, scenario := range []func(rank){mismatches, wholeArguments, concurrent, corners, failsMidway} {
			inMemory(t, ranks, scenario)
		}
	}
	inMemory(t, 1, concurrent)
}

func TestCancellingBreaksTheWorld(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	gaveUp := make(chan struct{})
	inMemory(t, 2, func(r rank) {
		rt, g := r.group(1)
		total, x := weft.PMap(g, sum), rt.Ones(weft.Float32, 1)
		if r.Rank() == 1 {
			time.AfterFunc(10*time.Millisecond, cancel)
			_, err := total.Call(ctx, x)
			r.refuses(err, context.Canceled)
			close(gaveUp)
		}
		<-gaveUp
		_, err := total.Call(r.Context(), x)
		r.refuses(err, ErrBroken, "canceled")
	})
}

// TestStepsAreCounted has a rank's refused call leave it out of step, which must not pair it with the wrong call.
func TestStepsAreCounted(t *testing.T) {
	waiting := make(chan struct{})
	inMemory(t, 2, func(r rank) {
		rt, g := r.group(1)
		total, x := weft.PMap(g, sum), rt.Ones(weft.Float32, 1)
		call := func() error { _, err := total.Call(r.Context(), x); return err }
		if r.Rank() == 0 {
			errs := make(chan error)
			for range 2 {
				go func() { errs <- call() }()
			}
			r.refuses(<-errs, weft.ErrUnsupported)
			close(waiting)
			_ = <-errs //nolint:staticcheck // either outcome is right
		} else {
			<-waiting
			_ = call() // which fails already, if the call that was refused had asked first
		}
		r.refuses(call(), ErrBroken, "different numbers of calls")
	})
}

// Ranks must have the same program, so their work on closed-over arrays must stay out of it.
func TestRanksMayWorkOutTheirOwnConstants(t *testing.T) {
	inMemory(t, 2, func(r rank) {
		rt, g := r.group(1)
		total := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays {
			return arrays{ax.Sum(in[0].Mul(rt.Ones(weft.Int8).Add(r.Rank())))}
		}, weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis))
		out, err := total.Call(r.Context(), rt.Ones(weft.Int8))
		r.must(err)
		r.expect("the total", out[0], 3)
	})
}

// TestWholeArgumentsStayPut checks that weights which are the same everywhere are not sent.
func TestWholeArgumentsStayPut(t *testing.T) {
	const size = 1 << 20
	sent := inMemory(t, 2, func(r rank) {
		rt, g := r.group(1)
		step := weft.PMap(g, func(ax weft.Axis, in ...*weft.Array) arrays { return arrays{in[0].Add(ax.Sum(in[1]))} },
			weft.InAxes(weft.NoAxis), weft.OutAxes(weft.NoAxis))
		w := rt.Zeros(weft.Int8, size)
		for range 3 {
			out, err := step.Call(r.Context(), w.Donate(), rt.Full(weft.Int8, r.Rank()+1))
			r.must(err)
			w = out[0]
		}
		r.expect("the least weight", w.Min(), 9)
	})
	if sent[0] > size/100 {
		t.Errorf("the ranks sent %v bytes", sent)
	}
}
