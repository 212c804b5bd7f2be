package tune

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/backend/access"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// shortestSample is the least time that one measurement takes. That is long enough for the
// resolution of the clock and the waking of threads not to matter.
const shortestSample = time.Millisecond

// bench runs a kernel's candidates on scratch buffers with generated inputs. It never
// touches the arrays of the call that caused the search.
type bench struct {
	*Subject
	ctx       context.Context
	byDefault driver.Executable
	params    []uint64
	written   []bool // by buffer
	// Candidates run on the trial buffers, and the default on the expected ones. The two lists
	// share their inputs and have separate outputs.
	trial, expected []access.Binding

	patterns       []inputPattern // those on which the default succeeds
	defaultSeconds float64
	launches       int // in a sample
}

func newBench(ctx context.Context, s *Subject, byDefault driver.Executable) (b *bench, err error) {
	k := s.Kernel
	b = &bench{Subject: s, ctx: ctx, byDefault: byDefault, params: make([]uint64, k.Params), written: make([]bool, len(k.Buffers)), launches: 1}
	for _, in := range k.Body {
		if in.Op == kernel.Param {
			b.params[in.Imm] = dtype.Int(1).To(in.Type).Bits
		}
	}
	for _, store := range k.Stores {
		b.written[k.Accesses[store.Access].Buffer] = true
	}
	if err = b.allocate(); err == nil {
		err = b.choosePatterns()
	}
	if err == nil {
		err = b.calibrate()
	}
	if err != nil {
		b.release()
	}
	return b, err
}

func (b *bench) allocate() error {
	bind := func(i int) (access.Binding, error) {
		size, span := int64(b.Kernel.Buffers[i].Size()), b.Spans[i]
		buffer, err := b.Device.Allocator().Allocate(b.ctx, hal.BufferSpec{Size: size * (span.End - span.First)})
		return access.Binding{Buffer: buffer, Offset: -span.First * size}, err
	}
	for i := range b.Kernel.Buffers {
		binding, err := bind(i)
		if err != nil {
			return err
		}
		if b.trial = append(b.trial, binding); b.written[i] {
			binding, err = bind(i)
		} else {
			err = binding.Buffer.Retain()
		}
		if b.expected = append(b.expected, binding); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) release() {
	for _, binding := range slices.Concat(b.trial, b.expected) {
		binding.Buffer.Release()
	}
}

// errNoInputs is the error for a kernel that checks its inputs, and refuses every pattern.
var errNoInputs = errors.New("the kernel refuses all generated inputs")

// choosePatterns picks up to two input patterns on which the default succeeds. A pattern
// can fail if the kernel uses an input as an index, or checks its values. The buffers are
// left holding the last pattern that was picked.
func (b *bench) choosePatterns() error {
	const enough = 2
	for _, c := range []inputPattern{signedWhole, positive, zeroOrOne, zero} {
		err := b.fill(c)
		if err == nil {
			err = b.run(b.byDefault, b.expected, 1)
		}
		switch {
		case err == nil:
			if b.patterns = append(b.patterns, c); len(b.patterns) == enough {
				return nil
			}
		case !refusesInputs(err):
			return err
		}
	}
	if len(b.patterns) == 0 {
		return errNoInputs
	}
	return b.fill(b.patterns[0]) // the only one, which the refused ones may have overwritten
}

// refusesInputs reports whether a launch failed because of the values in its inputs.
func refusesInputs(err error) bool {
	return errors.Is(err, fault.Index) || errors.Is(err, fault.Argument) || errors.Is(err, fault.Shape)
}

// calibrate times the default, and sets how many launches make a sample of at least
// shortestSample.
func (b *bench) calibrate() error {
	const mostLaunches, samples = 4096, 3
	best := 0.0
	for i := range 2 * samples {
		seconds, err := b.time(b.byDefault)
		if err != nil {
			return err
		}
		if i == 0 || seconds < best {
			best = seconds
		}
		b.defaultSeconds, b.launches = best, int(min(1+shortestSample.Seconds()/best, mostLaunches))
		if b.sample() > 20*shortestSample { // one long sample is accurate enough, and more would be costly
			break
		}
	}
	return nil
}

// sample returns how long one timing of the default takes.
func (b *bench) sample() time.Duration {
	return time.Duration(b.defaultSeconds * float64(b.launches) * float64(time.Second))
}

// warmUp gets e past its first launch, which may compile or touch new memory. It then
// launches e in growing batches, and reports false as soon as one shows that e is far
// slower than the default, since a whole sample of it would waste the budget.
func (b *bench) warmUp(e driver.Executable) (ok bool, err error) {
	const growth, hopeless = 8, 4
	err = b.run(e, b.trial, 1)
	for n := 1; n < b.launches && err == nil; n *= growth {
		began := time.Now()
		if err = b.run(e, b.trial, n); time.Since(began) > hopeless*max(b.sample(), shortestSample) {
			return false, err
		}
	}
	return err == nil, err
}

// time returns the seconds that a launch of e takes.
func (b *bench) time(e driver.Executable) (float64, error) {
	began := time.Now()
	err := b.run(e, b.trial, b.launches)
	return max(time.Since(began), time.Nanosecond).Seconds() / float64(b.launches), err
}

// run launches e the given number of times, and waits for the launches to end.
func (b *bench) run(e driver.Executable, buffers []access.Binding, times int) error {
	l := driver.Launch{Executable: e, Params: layout.Span(0, len(b.params)), Event: event.Event{Kind: event.Kernel, Name: "tuning trial"}}
	script, table := new(driver.Script), slices.Clone(buffers)
	if size := e.Workspace(); size > 0 {
		script.Sizes, table = []int64{size}, append(table, access.Binding{})
	}
	for slot := range table {
		l.Args = append(l.Args, driver.Arg{Slot: slot})
	}
	script.Launches = slices.Repeat([]driver.Launch{l}, times)
	done, err := access.HAL.Dispatch(b.ctx, b.Device.Queue(), script, table, b.params, nil)
	if done != nil {
		return done.Wait(b.ctx, 1)
	}
	return err
}
