package mpi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/testkit/mpitest"
	"github.com/weft/weft/internal/testkit/testrt"
)

// rank is what a scenario has in each rank of a job.
type rank struct {
	*testing.T
	*World
}

// group returns the group of some new CPU devices in each rank.
func (r rank) group(devices int) (*weft.Runtime, *weft.Group) {
	r.Helper()
	rt := testrt.Open(r, weft.WithCPUDevices(devices))
	g, err := r.Group(r.Context(), rt)
	r.must(err)
	return rt, g
}

func (r rank) must(err error) {
	r.Helper()
	if err != nil {
		r.Errorf("rank %d: %v", r.Rank(), err)
		panic(err) // the other ranks would wait for this one
	}
}

// launched has the scenarios that TestAsRank can run, by name.
var launched = map[string]func(rank){}

// TestAsRank is this binary's part in a job that another test launches.
func TestAsRank(t *testing.T) {
	names := os.Getenv("WEFT_TEST_SCENARIOS")
	if names == "" {
		t.Skip("it runs only in the jobs that other tests launch")
	}
	w, err := Init(t.Context(), Config{})
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.SplitSeq(names, ",") {
		t.Run(name, func(t *testing.T) { launched[name](rank{t, w}) })
	}
	if !t.Failed() {
		if err := w.Close(); err != nil {
			t.Fatalf("closing: %v", err)
		}
		if w.Rank() == 0 && os.Getenv("WEFT_TEST_LINGER") != "" { // as if to save results, which the others' exits must not cut short
			time.Sleep(500 * time.Millisecond)
		}
		fmt.Printf("rank %d of %d passed\n", w.Rank(), w.Size())
	}
}

func launch(t testing.TB, l mpitest.Launcher, ranks int, scenarios string, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	cmd := l.Command(ctx, ranks, os.Args[0], "-test.run=^TestAsRank$")
	cmd.Env = append(append(cmd.Env, "WEFT_TEST_SCENARIOS="+scenarios), env...)
	return cmd
}

func mustPass(t *testing.T, cmd *exec.Cmd, ranks int) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), fmt.Sprintf("of %d passed", ranks)) != ranks {
		t.Errorf("%v\n%s", err, out)
	}
}

// inMemory runs a scenario in a goroutine for each rank, and returns the bytes that each sent.
func inMemory(t *testing.T, ranks int, scenario func(rank)) (sent []int) {
	wires := make([]chan letter, ranks*ranks)
	for i := range wires {
		wires[i] = make(chan letter, 64)
	}
	alarm, raise := context.WithCancelCause(context.Background())
	defer raise(nil)
	sent = make([]int, ranks)
	var all sync.WaitGroup
	for i := range ranks {
		net := &channels{i, ranks, wires, alarm, raise, &sent[i]}
		all.Go(func() {
			scenario(rank{t, &World{seat: seat{i, ranks}, host: alone, turns: collective.NewWorld(net, i, ranks)}})
		})
	}
	all.Wait()
	return sent
}

// channels is a network on which a send ends only when it is received, as MPI's may.
type channels struct {
	rank, size int
	wires      []chan letter
	alarm      context.Context
	raise      context.CancelCauseFunc
	sent       *int
}

type letter struct {
	data []byte // a copy, since a sender that fails goes on to free its own
	read chan struct{}
}

func (c *channels) Swap(ctx context.Context, sends, receives []collective.Message) error {
	var letters []letter
	for _, m := range sends {
		letters, *c.sent = append(letters, letter{slices.Clone(m.Data), make(chan struct{})}), *c.sent+len(m.Data)
		c.wires[c.rank*c.size+m.Rank] <- letters[len(letters)-1]
	}
	for _, m := range receives {
		l, err := next(ctx, c.alarm, c.wires[m.Rank*c.size+c.rank])
		if err != nil {
			return err
		}
		if len(l.data) != len(m.Data) {
			panic(fmt.Sprintf("rank %d expected %d bytes from rank %d, and got %d", c.rank, len(m.Data), m.Rank, len(l.data)))
		}
		copy(m.Data, l.data)
		close(l.read)
	}
	for _, l := range letters {
		if _, err := next(ctx, c.alarm, l.read); err != nil {
			return err
		}
	}
	return nil
}

func next[T any](ctx, alarm context.Context, from chan T) (v T, err error) {
	select {
	case v = <-from:
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-alarm.Done():
		err = context.Cause(alarm)
	}
	return v, err
}

func (c *channels) Alarm(reason string) {
	c.raise(fault.New(collective.ErrAlarm, "stopped by %s", reason))
}
