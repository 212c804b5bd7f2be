package mpi

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/mpi/internal/libmpi"
)

const (
	dataTag = iota
	alarmTag
)

const (
	alarmSize = 1024
	alarmWait = 200 * time.Millisecond // for an alarm to leave, or to arrive once it is announced

	// A rank polls for its transfers. From yieldAfter on it lets others have its core between polls,
	// and from sleepAfter on it sleeps, unless it has bulk to move: libraries move that only when polled.
	yieldAfter = 20 * time.Microsecond
	sleepAfter = 5 * time.Millisecond
	nap        = 100 * time.Microsecond
	bulk       = 64 << 10
)

// network is a [collective.Network] of non-blocking transfers. Its world's turns keep its users apart.
type network struct {
	comm    *libmpi.Comm
	timeout time.Duration // or none, if negative
	pending []transfer
}

type transfer struct {
	request libmpi.Request
	rank    int
}

// start begins sending or receiving some messages, and returns their size.
func (n *network) start(begin func(*libmpi.Comm, []byte, int, int) (libmpi.Request, error), messages []collective.Message) (size int, err error) {
	for _, m := range messages {
		for at := 0; at < len(m.Data); at += libmpi.MaxMessage {
			request, err := begin(n.comm, m.Data[at:][:min(len(m.Data)-at, libmpi.MaxMessage)], m.Rank, dataTag)
			if err != nil {
				return 0, fmt.Errorf("with rank %d: %w", m.Rank, err)
			}
			n.pending = append(n.pending, transfer{request, m.Rank})
		}
		size += len(m.Data)
	}
	return size, nil
}

func (n *network) Swap(ctx context.Context, sends, receives []collective.Message) error {
	n.pending = n.pending[:0]
	in, err := n.start((*libmpi.Comm).Receive, receives)
	if err != nil {
		return err
	}
	out, err := n.start((*libmpi.Comm).Send, sends)
	if err != nil {
		return err
	}
	return n.wait(n.pending, in+out >= bulk, func(waited time.Duration, rank int) error {
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case n.timeout > 0 && waited > n.timeout:
			return fault.New(context.DeadlineExceeded, "timed out after %v of waiting for rank %d", n.timeout, rank)
		}
		return n.listen()
	})
}

// wait returns when the transfers have ended, or when giveUp, which it asks now and then, has a reason.
func (n *network) wait(transfers []transfer, hasBulk bool, giveUp func(waited time.Duration, rank int) error) error {
	began := time.Now()
	for len(transfers) > 0 {
		t := transfers[0]
		if ended, err := n.comm.Test(t.request); err != nil {
			return fmt.Errorf("with rank %d: %w", t.rank, err)
		} else if ended {
			transfers = transfers[1:]
			continue
		}
		waited := time.Since(began)
		if waited < yieldAfter {
			continue
		}
		if err := giveUp(waited, t.rank); err != nil {
			return err
		}
		if waited > sleepAfter && !hasBulk {
			time.Sleep(nap)
		} else {
			yield()
		}
	}
	return nil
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
	reason := make([]byte, alarmSize)
	pages.Strand(reason)
	if request, err := n.comm.Receive(reason, libmpi.AnyRank, alarmTag); err != nil || n.wait([]transfer{{request: request}}, false, briefly) != nil {
		return collective.ErrAlarm
	}
	return fault.New(collective.ErrAlarm, "stopped by %s", strings.ToValidUTF8(string(bytes.TrimRight(reason, "\x00")), ""))
}

func (n *network) Alarm(reason string) {
	text := []byte(reason[:min(len(reason), alarmSize)])
	pages.Strand(text)
	var sent []transfer
	for rank := range n.comm.Size {
		if rank == n.comm.Rank {
			continue
		}
		if request, err := n.comm.Send(text, rank, alarmTag); err == nil {
			sent = append(sent, transfer{request, rank})
		}
	}
	_ = n.wait(sent, false, briefly) // a rank that does not hear it times out
}
