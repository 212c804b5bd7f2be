package collective

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/weft/weft/internal/sys/fault"
)

// Network carries bytes among the processes of a job, which are its ranks.
type Network interface {
	// Swap starts all the transfers, and returns when they have ended. Messages from one
	// rank to another arrive in order. The bytes may be in any memory. After a failure the
	// network may still use them, so it must see that they stay mapped.
	Swap(ctx context.Context, sends, receives []Message) error
	// Alarm makes every other rank's current or next Swap fail, with the given reason.
	Alarm(reason string)
}

// Message is bytes that go to a rank, or come from one. It is never empty.
type Message struct {
	Rank int
	Data []byte
}

// The failures that only a world has.
var (
	ErrMismatch = errors.New("the ranks do not make the same call")
	ErrBroken   = errors.New("the ranks can no longer communicate")
	// ErrAlarm is for a network to report another rank's alarm with.
	ErrAlarm = errors.New("another rank has failed")
)

// World is the processes of a job, as one of them sees it. The ranks work in turns. A turn
// is one call, the making of a group or the closing of the world, and it starts with a vote
// that all ranks are doing the same. Only one turn runs at a time, whichever group it is
// for.
type World struct {
	net        Network
	rank, size int
	hops       []hop

	asked atomic.Uint64 // how many turns were asked for, including refused ones
	busy  atomic.Bool
	ended atomic.Pointer[error] // why there are no more turns

	// These belong to whoever has the turn.
	groups          uint64
	sends, receives []Message // of the next round
	votes           [2][voteSize]byte
}

// NewWorld returns the world of the given rank, among size ranks. A world of one needs no
// network.
func NewWorld(net Network, rank, size int) *World {
	return &World{net: net, rank: rank, size: size, hops: recursiveDoubling(rank, size)}
}

var (
	errConcurrent = fault.New(fault.Unsupported, "another call over MPI is running; the ranks must make their calls one at a time, in one order")
	errClosed     = fault.New(fault.Closed, "the MPI world is closed")
)

// begin takes a turn. If it succeeds, end must follow.
func (w *World) begin(ctx context.Context, m request) (Turn, error) {
	number := w.asked.Add(1)
	if !w.busy.CompareAndSwap(false, true) {
		return Turn{}, errConcurrent
	}
	if err := w.ended.Load(); err != nil {
		w.busy.Store(false)
		return Turn{}, *err
	}
	turn, err := w.agree(ctx, number, m)
	if err != nil {
		w.busy.Store(false)
	}
	return turn, err
}

// end ends a turn. If the turn failed, the other ranks may be stuck at any point of it, so
// the world is aborted.
func (w *World) end(err error) error {
	defer w.busy.Store(false)
	if err == nil || w.size == 1 {
		return err
	}
	return w.abort(err)
}

// abort makes every later turn fail, tells the other ranks why, and returns the error to
// report.
func (w *World) abort(cause error) error {
	later := fault.New(ErrBroken, "the MPI world was broken by an earlier failure: %v", cause)
	w.ended.Store(&later)
	if !errors.Is(cause, ErrAlarm) { // if it is, they have all been told already
		w.net.Alarm(fmt.Sprintf("rank %d: %v", w.rank, cause))
	}
	return fault.New(ErrBroken, "%w", cause)
}

// Close ends the world once every rank closes it. After a failure the ranks cannot be
// relied on to shut their network down together. Closing again is [fault.Closed].
func (w *World) Close(ctx context.Context) error {
	_, err := w.begin(ctx, request{identity: identity{fingerprint: closingTurn, description: "closes its world", name: "the end"}})
	if errors.Is(err, ErrMismatch) { // this rank is leaving regardless
		later := fault.New(ErrBroken, "the MPI world was closed while other ranks were using it")
		w.ended.Store(&later)
		w.net.Alarm(fmt.Sprintf("rank %d has closed its world", w.rank))
	}
	if err != nil {
		return err
	}
	w.ended.Store(&errClosed)
	return w.end(nil)
}
