package mpi

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/mpi/internal/libmpi"
)

const (
	dataTag = iota
	alarmTag
)

const (
	alarmWait = 200 * time.Millisecond // for an alarm to leave, or to arrive once it is announced

	// A rank polls for its transfers. From yieldAfter on it lets others have its core between polls,
	// and from sleepAfter on it sleeps, unless it has bulk to move: libraries move that only when polled.
	yieldAfter = 20 * time.Microsecond
	sleepAfter = 5 * time.Millisecond
	nap        = 100 * time.Microsecond
	bulk       = 64 << 10
)

// network is a [collective.Network] of non-blocking transfers. Its world's turns keep its users
// apart, and there are no turns after a failure, which may leave the rings in use.
type network struct {
	comm    *libmpi.Comm
	timeout time.Duration // or none, if negative
	staging *staging
	in, out pipeline
}

func newNetwork(comm *libmpi.Comm, s *staging, timeout time.Duration) *network {
	return &network{
		comm: comm, timeout: timeout, staging: s,
		in:  pipeline{comm: comm, tag: dataTag, ring: s.receiveRing},
		out: pipeline{comm: comm, tag: dataTag, ring: s.sendRing, sends: true},
	}
}

func (n *network) Swap(ctx context.Context, sends, receives []collective.Message) error {
	size := n.in.load(receives) + n.out.load(sends)
	return wait(size >= bulk, func(waited time.Duration, rank int) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case n.timeout > 0 && waited > n.timeout:
			return fault.New(context.DeadlineExceeded, "timed out after %v of waiting for rank %d", n.timeout, rank)
		}
		return n.listen()
	}, &n.out, &n.in) // sends first, as starting a receive may copy it all while the peer has nothing to do
}

// wait runs some pipelines until they are done, or until giveUp, which it asks now and then, has a reason.
func wait(hasBulk bool, giveUp func(waited time.Duration, rank int) error, pipelines ...*pipeline) (err error) {
	defer func() {
		for i := 0; err != nil && i < len(pipelines); i++ {
			pipelines[i].abandon()
		}
	}()
	for began := time.Now(); ; {
		for _, p := range pipelines {
			if err := p.fill(); err != nil {
				return err
			}
		}
		idle := true
		for _, p := range pipelines {
			moved, err := p.poll()
			if err != nil {
				return err
			}
			idle = idle && !moved
		}
		busy := slices.IndexFunc(pipelines, func(p *pipeline) bool { return !p.done() })
		if busy < 0 {
			return nil
		}
		waited := time.Since(began)
		if waited < yieldAfter {
			continue
		}
		if err := giveUp(waited, pipelines[busy].oldest().rank); err != nil {
			return err
		}
		if idle && waited > sleepAfter && !hasBulk {
			time.Sleep(nap)
		} else if idle {
			yield()
		}
	}
}

func briefly(waited time.Duration, _ int) error {
	if waited > alarmWait {
		return context.DeadlineExceeded
	}
	return nil
}

// listen returns another rank's alarm, if there is one.
func (n *network) listen() error {
	if raised, err := n.comm.Probe(alarmTag); err != nil || !raised {
		return err
	}
	reason := n.staging.heardAlarm
	p := &pipeline{comm: n.comm, tag: alarmTag}
	p.load([]collective.Message{{Rank: libmpi.AnyRank, Data: reason}})
	if wait(false, briefly, p) != nil {
		return collective.ErrAlarm
	}
	return fault.New(collective.ErrAlarm, "stopped by %s", strings.ToValidUTF8(string(bytes.TrimRight(reason, "\x00")), ""))
}

func (n *network) Alarm(reason string) {
	text := n.staging.ownAlarm[:copy(n.staging.ownAlarm, reason)]
	var sent []*pipeline // one for each rank, so that a failure to reach one does not stop the rest
	for rank := range n.comm.Size {
		if rank == n.comm.Rank {
			continue
		}
		p := &pipeline{comm: n.comm, tag: alarmTag, sends: true}
		p.load([]collective.Message{{Rank: rank, Data: text}})
		if p.fill() == nil {
			sent = append(sent, p)
		}
	}
	_ = wait(false, briefly, sent...) // a rank that does not hear it times out
}
