package collective

import "context"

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

// swapRound sends and receives the messages of the round, and waits for them.
func (w *World) swapRound(ctx context.Context) (err error) {
	if len(w.sends)+len(w.receives) > 0 {
		err = w.net.Swap(ctx, w.sends, w.receives)
	}
	clear(w.sends)
	clear(w.receives)
	w.sends, w.receives = w.sends[:0], w.receives[:0]
	return err
}

// after returns the rank that is the given number of places further around the ring. The
// number may be negative.
func (w *World) after(places int) int { return (w.rank + places + w.size) % w.size }

// hop is one round of an all-reduce by recursive doubling. A rank that both sends and
// receives merges the two values, the lower rank's first. A rank that only receives
// replaces its value with the one that arrives.
type hop struct {
	rank            int
	sends, receives bool
}

// recursiveDoubling returns the hops after which a rank has the merge of all ranks' values,
// in the order of the tree that ops.Merge uses. In each round, the two halves of a block of
// 2, 4, 8, … ranks swap their values. If the upper half is short of ranks, those in the
// lower half that had a partner pass the result on to those that had none.
//
// With three ranks, 0 and 1 swap and both have a+b. Then 0 and 2 swap and both have
// (a+b)+c. Last, 0 sends that to 1.
func recursiveDoubling(rank, size int) (hops []hop) {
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

// bounds gives the offset at which each rank's segment of some bytes starts. For the number
// of ranks, it gives the end of the last segment.
type bounds func(rank int) int

func (b bounds) of(data []byte, rank int) []byte { return data[b(rank):b(rank+1)] }

// gather fills in the other ranks' segments of data, by Bruck's algorithm. A rank holds a
// run of segments that starts at its own and wraps around the end, and each round doubles
// that run.
//
// With four ranks, rank 3 starts with segment 3. It gets segment 0 from rank 0, and then
// segments 1 and 2 from rank 1.
func (w *World) gather(ctx context.Context, data []byte, at bounds) error {
	for have := 1; have < w.size; have *= 2 {
		run := func(move func(int, []byte), peer, first int) {
			end := first + min(have, w.size-have)
			move(peer, data[at(first):at(min(end, w.size))])
			move(peer, data[:at(max(end-w.size, 0))])
		}
		run(w.send, w.after(-have), w.rank)
		run(w.receive, w.after(have), w.after(have))
		if err := w.swapRound(ctx); err != nil {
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
		if err := w.swapRound(ctx); err != nil {
			return err
		}
	}
	return nil
}

// scatterAndGather is a broadcast for large data. The root sends a segment to each other
// rank, and those then gather the segments among themselves. The root takes no part in the
// gather, which would write to data that may be in use.
func (w *World) scatterAndGather(ctx context.Context, data []byte, root int) error {
	others := &World{net: excluding{w.net, root}, rank: w.rank, size: w.size - 1}
	if w.rank > root {
		others.rank--
	}
	at := bounds(func(rank int) int { return len(data)/others.size*rank + min(rank, len(data)%others.size) })
	if w.rank == root {
		for rank := range others.size {
			others.send(rank, at.of(data, rank))
		}
		return others.swapRound(ctx)
	}
	w.receive(root, at.of(data, others.rank))
	if err := w.swapRound(ctx); err != nil {
		return err
	}
	return others.gather(ctx, data, at)
}

// excluding is a network whose ranks are renumbered to leave one out.
type excluding struct {
	Network
	absent int
}

func (n excluding) Swap(ctx context.Context, sends, receives []Message) error {
	for _, messages := range [][]Message{sends, receives} {
		for i := range messages {
			if messages[i].Rank >= n.absent {
				messages[i].Rank++
			}
		}
	}
	return n.Network.Swap(ctx, sends, receives)
}
