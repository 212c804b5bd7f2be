package collective

import (
	"context"

	"github.com/weft/weft/internal/sys/pages"
)

// send adds a message to the next round.
func (w *World) send(rank int, data []byte) {
	if len(data) > 0 {
		w.sends = append(w.sends, Message{rank, data})
	}
}

func (w *World) receive(rank int, data []byte) {
	if len(data) > 0 {
		w.receives = append(w.receives, Message{rank, data})
	}
}

// carry makes the round.
func (w *World) carry(ctx context.Context) (err error) {
	if len(w.sends)+len(w.receives) > 0 {
		err = w.net.Swap(ctx, w.sends, w.receives)
	}
	for _, messages := range [][]Message{w.sends, w.receives} {
		for i := 0; i < len(messages) && err != nil; i++ {
			pages.Strand(messages[i].Data)
		}
		clear(messages)
	}
	w.sends, w.receives = w.sends[:0], w.receives[:0]
	return err
}

// after returns the rank that is some places on, or back, around the ring.
func (w *World) after(places int) int { return (w.rank + places + w.size) % w.size }

// hop is a round of a reduction by doubling. A rank that both sends and receives merges
// the two, the lower rank's first. One that only receives takes what arrives for its own.
type hop struct {
	rank            int
	sends, receives bool
}

// doubling returns the hops that leave a rank with the merge of all, by the tree of
// ops.Merge. The halves of ever longer runs of ranks swap what they have. Where the upper
// half is short, those of the lower who had a partner pass the result on.
func doubling(rank, size int) (hops []hop) {
	for half := 1; half < size; half *= 2 {
		start := rank &^ (2*half - 1)
		pairs, place := min(size-start-half, half), rank%half
		if place < pairs {
			hops = append(hops, hop{rank ^ half, true, true})
		}
		for have := pairs; rank < start+half && have > 0 && have < half; have *= 2 {
			if place < have && place+have < half {
				hops = append(hops, hop{rank: rank + have, sends: true})
			} else if place >= have && place < 2*have {
				hops = append(hops, hop{rank: rank - have, receives: true})
			}
		}
	}
	return hops
}

// bounds gives where each rank's stretch of some bytes starts, and for the number of ranks, where the last ends.
type bounds func(rank int) int

func (b bounds) of(data []byte, rank int) []byte { return data[b(rank):b(rank+1)] }

// gather fills in the other ranks' stretches of data, by Bruck's algorithm: in each round
// a rank doubles the run of stretches, from its own on and around the end, that it has.
func (w *World) gather(ctx context.Context, data []byte, at bounds) error {
	for have := 1; have < w.size; have *= 2 {
		run := func(move func(int, []byte), peer, first int) {
			end := first + min(have, w.size-have)
			move(peer, data[at(first):at(min(end, w.size))])
			move(peer, data[:at(max(end-w.size, 0))])
		}
		run(w.send, w.after(-have), w.rank)
		run(w.receive, w.after(have), w.after(have))
		if err := w.carry(ctx); err != nil {
			return err
		}
	}
	return nil
}

// broadcast gives every rank the root's data, down a binomial tree.
func (w *World) broadcast(ctx context.Context, data []byte, root int) error {
	place := w.after(-root)
	for have := 1; have < w.size; have *= 2 {
		if place < have && place+have < w.size {
			w.send(w.after(have), data)
		} else if place >= have && place < 2*have {
			w.receive(w.after(-have), data)
		}
		if err := w.carry(ctx); err != nil {
			return err
		}
	}
	return nil
}

// spread is broadcast for much data: the root deals it out, and the others gather it.
// The root's data may be in use, so it takes no part in that.
func (w *World) spread(ctx context.Context, data []byte, root int) error {
	others := &World{net: without{w.net, root}, rank: w.rank, size: w.size - 1}
	if w.rank > root {
		others.rank--
	}
	at := bounds(func(rank int) int { return len(data)/others.size*rank + min(rank, len(data)%others.size) })
	if w.rank == root {
		for rank := range others.size {
			others.send(rank, at.of(data, rank))
		}
		return others.carry(ctx)
	}
	w.receive(root, at.of(data, others.rank))
	if err := w.carry(ctx); err != nil {
		return err
	}
	return others.gather(ctx, data, at)
}

// without is a network whose ranks are numbered as if one were not there.
type without struct {
	Network
	absent int
}

func (n without) Swap(ctx context.Context, sends, receives []Message) error {
	for _, messages := range [][]Message{sends, receives} {
		for i := range messages {
			if messages[i].Rank >= n.absent {
				messages[i].Rank++
			}
		}
	}
	return n.Network.Swap(ctx, sends, receives)
}
