package collective

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weft/weft/internal/backend/event"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// Bind gives a replica its arguments and parameters. The caller still owns the arguments.
func (c *Call) Bind(replica int, args []exec.Value, params []uint64) {
	copy(c.replicas[replica].buffers, args)
	c.replicas[replica].params = params
}

// Run returns each replica's outputs once they are complete. The first failure stops all
// the replicas. Run waits until they have stopped, and returns that failure with the name
// of its device.
func (c *Call) Run(ctx context.Context) ([][]exec.Value, error) {
	run := &run{c, &progress{ctx: ctx, root: c.program}}
	if !c.isInline() {
		run.ctx, run.cancel = context.WithCancelCause(event.Follow(ctx, run.progress))
		defer run.cancel(nil)
	}
	outputs, err := run.runPhases()
	if err != nil {
		run.fail(err)
	}
	if err = run.wait(); err != nil {
		releaseEach(outputs)
		return nil, err
	}
	return outputs, nil
}

// runPhases submits all of the program's work, and returns each replica's outputs, which need not be ready.
func (r *run) runPhases() (outputs [][]exec.Value, err error) {
	outputs = make([][]exec.Value, len(r.replicas))
	for n := 0; n < len(r.program.phases) && err == nil; n++ {
		phase, last := &r.program.phases[n], n == len(r.program.phases)-1
		if last && n > 0 && r.hasDonations() || r.mustWaitToUpdate(phase) { // a buffer can be reused only once earlier work has let go
			err = r.wait()
		}
		if err == nil {
			err = r.each(phase.heavy, func(i int) (err error) {
				outputs[i], err = r.launch(i, n, last)
				return err
			})
		}
		if err == nil {
			err = r.exchange(phase.Exchanges)
		}
		for i := 0; i < len(phase.Lockstep) && err == nil; i++ {
			err = r.lockstep(&phase.Lockstep[i], phase.bodies[i])
		}
		r.release(phase.Ended)
	}
	if err != nil {
		r.release(layout.Span(r.program.Plan.Inputs, len(r.program.Plan.Homes)))
		releaseEach(outputs)
		return nil, err
	}
	return outputs, nil
}

func (c *Call) release(buffers []int) {
	for _, r := range c.replicas {
		for _, b := range buffers {
			r.buffers[b].Release()
			r.buffers[b] = exec.Value{}
		}
	}
}

func (c *Call) hasDonations() bool {
	return slices.ContainsFunc(c.replicas[0].buffers, func(v exec.Value) bool { return v.Donated })
}

// isInline reports whether all the work will run on the caller's goroutine, one replica
// after another. The call then has nothing to cancel or wait for.
func (c *Call) isInline() bool {
	for _, r := range c.replicas {
		if !isCPU(r.device) || slices.ContainsFunc(r.buffers, func(v exec.Value) bool { return !v.IsReady() }) {
			return false
		}
	}
	return !c.program.heavy
}

// run is a call that is under way, or a body that is nested in one.
type run struct {
	*Call
	*progress
}

// progress is the state of one Call.Run. It is the [event.Follower] of the batches that the call
// queues.
type progress struct {
	root       *Program // the outermost
	ctx        context.Context
	cancel     context.CancelCauseFunc // nil if the call is inline
	unfinished sync.WaitGroup
	first      atomic.Pointer[error] // the first failure; any others follow from it
	steps      int                   // that loops with a count have taken in lockstep
}

func (r *progress) Queued()                         { r.unfinished.Add(1) }
func (r *progress) Ended()                          { r.unfinished.Done() }
func (r *progress) Failed(device string, err error) { r.fail(onDeviceNamed(device, err)) }

// fail stops every replica.
func (r *progress) fail(err error) {
	if r.first.CompareAndSwap(nil, &err) && r.cancel != nil {
		r.cancel(err)
	}
}

func (r *progress) failure() error {
	if err := r.first.Load(); err != nil {
		return *err
	}
	return nil
}

// wait waits for all the work that has been submitted, and returns the first failure.
func (r *progress) wait() error {
	r.unfinished.Wait()
	return r.failure()
}

// each calls work for every replica. Heavy work runs on a goroutine per replica. Light work
// runs in sequence, which for a device with its own queue only means submitting it.
func (r *run) each(heavy bool, work func(replica int) error) error {
	if !heavy {
		for i, replica := range r.replicas {
			if err := work(i); err != nil {
				return onDevice(replica.device, err)
			}
		}
		return nil
	}
	do := func(i int) {
		if err := onDevice(r.replicas[i].device, work(i)); err != nil {
			r.fail(err)
		}
	}
	var others sync.WaitGroup
	for i := 1; i < len(r.replicas); i++ {
		others.Go(func() { do(i) })
	}
	do(0)
	others.Wait()
	return r.failure()
}

// launch runs the kernels of phase n on replica i. In the last phase it returns their
// results. In any other it keeps them in the replica's buffers.
func (r *run) launch(i, n int, last bool) ([]exec.Value, error) {
	replica, phase := &r.replicas[i], &r.program.phases[n]
	if len(phase.Plan.Outputs) == 0 {
		return nil, nil
	}
	if outputs := replica.forward(phase); outputs != nil {
		return outputs, nil
	}
	args := make([]exec.Value, 0, 8)
	for _, b := range phase.Inputs {
		v := replica.buffers[b]
		v.Donated = v.Donated && last
		args = append(args, v)
	}
	for _, j := range phase.updates {
		args[j].Donated = canOverwrite(args[j])
	}
	results := make([]exec.Value, len(phase.Plan.Outputs))
	for _, j := range phase.stacked {
		results[j] = replica.buffers[r.program.resultBuffer(n, j)]
	}
	if err := replica.kernels[n].RunInto(r.ctx, args, replica.params, results); err != nil {
		return nil, err
	}
	if last {
		return results, nil
	}
	for j, b := range phase.Results {
		replica.buffers[b].Release()
		replica.buffers[b] = results[j]
	}
	return nil, nil
}

// BroadcastResults replaces the listed outputs of every replica with those of replica 0. It is the
// fallback for when the digests of [LocalResults] differ. If it fails, it releases all the
// outputs.
func (c *Call) BroadcastResults(ctx context.Context, outputs [][]exec.Value, which []int) (err error) {
	size, _ := c.Transport.Replicas()
	w, fromFirst := &work{ctx: ctx, engine: c.Engine}, &graph.Collective{Pattern: graph.Permute, Sources: make([]int, size)}
	defer func() { exec.ReleaseAll(w.made) }()
	for _, j := range which {
		sent := make([]exec.Value, len(outputs))
		for i, d := range c.Devices {
			sent[i] = w.apply(d, ops.Copy, outputs[i][j:j+1])
		}
		if w.err != nil {
			break
		}
		var arrived []exec.Value
		arrived, w.err = c.Transport.Exchange(ctx, fromFirst, sent)
		w.made = append(w.made, arrived...)
		for i, v := range arrived { // which may be in another CPU device's memory
			if own := w.apply(c.Devices[i], ops.Copy, []exec.Value{v}); w.err == nil {
				outputs[i][j].Release()
				outputs[i][j] = own.Again()
			}
		}
	}
	if w.err != nil {
		releaseEach(outputs)
	}
	return w.err
}
