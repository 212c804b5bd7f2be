package collective

import (
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/run/exec"
)

// worldTransport is the transport among some devices of each of a world's ranks.
type worldTransport struct {
	world  *World
	local  *Local
	host   *hal.Device // a CPU, whose memory the messages are in
	number uint64      // among the world's groups
	firsts []int       // the index of each rank's first replica, and then the number of replicas
}

// Join returns the transport among the devices that all the ranks give. Host is a CPU
// device of the same engine, whose memory holds the messages. If any rank passes a failure,
// Join fails on all of them.
func (w *World) Join(ctx context.Context, local *Local, host *hal.Device, failure error) (Transport, error) {
	m := request{identity: identity{joiningTurn, "makes a group", "the making of a group"}, failure: failure}
	if _, err := w.begin(ctx, m); err != nil {
		return nil, err
	}
	w.groups++
	s := &worldTransport{world: w, local: local, host: host, number: w.groups}
	if cpu := slices.IndexFunc(local.Devices, isCPU); cpu >= 0 {
		s.host = local.Devices[cpu]
	}
	var err error
	s.firsts, err = w.offsets(ctx, len(local.Devices))
	if err := w.end(err); err != nil {
		return nil, err
	}
	return s, nil
}

// ListDevices gives every rank the list of devices that each has to offer, as text. It is a
// turn of its own, which comes before a Join.
func (w *World) ListDevices(ctx context.Context, mine string) (lists []string, err error) {
	if _, err := w.begin(ctx, request{identity: identity{listingTurn, "makes a group", "the making of a group"}}); err != nil {
		return nil, err
	}
	defer func() { err = w.end(err) }()
	starts, err := w.offsets(ctx, len(mine))
	if err != nil {
		return nil, err
	}
	all, at := make([]byte, starts[w.size]), bounds(func(rank int) int { return starts[rank] })
	copy(at.of(all, w.rank), mine)
	if err := w.gather(ctx, all, at); err != nil {
		return nil, err
	}
	for rank := range w.size {
		lists = append(lists, string(at.of(all, rank)))
	}
	return lists, nil
}

// offsets takes a count from each rank, and returns their running totals. Counts of 2, 0 and 3
// give 0, 2, 2 and 5.
func (w *World) offsets(ctx context.Context, count int) ([]int, error) {
	counts, totals := make([]byte, 4*w.size), make([]int, w.size+1)
	binary.LittleEndian.PutUint32(counts[4*w.rank:], uint32(count))
	if err := w.gather(ctx, counts, func(rank int) int { return 4 * rank }); err != nil {
		return nil, err
	}
	for rank := range w.size {
		totals[rank+1] = totals[rank] + int(binary.LittleEndian.Uint32(counts[4*rank:]))
	}
	return totals, nil
}

func (s *worldTransport) Replicas() (size, first int) {
	return s.firsts[s.world.size], s.firsts[s.world.rank]
}

func (s *worldTransport) Direct() bool { return s.world.size == 1 && s.local.Direct() }

// rankOf returns the rank that has a replica.
func (s *worldTransport) rankOf(replica int) int { return sort.SearchInts(s.firsts, replica+1) - 1 }

func (s *worldTransport) Begin(ctx context.Context, intent Intent) (Turn, error) {
	m := request{group: s.number, common: intent.Common, failure: intent.Err}
	if intent.Err == nil && s.world.size > 1 {
		m.identity = intent.Program.identity()
	}
	return s.world.begin(ctx, m)
}

func (s *worldTransport) End(err error) error { return s.world.end(err) }

func (s *worldTransport) Vote(ctx context.Context, holds bool) (unanimous bool, err error) {
	var mine [fields]uint64
	if holds {
		mine[commonField] = 1
	}
	differs, err := s.world.vote(ctx, mine)
	return !differs[commonField], err
}

func (s *worldTransport) Exchange(ctx context.Context, c *graph.Collective, values []exec.Value) ([]exec.Value, error) {
	if s.world.size == 1 {
		return s.local.Exchange(ctx, c, values)
	}
	x := &rankExchange{worldTransport: s, work: work{ctx: ctx, engine: s.local.Engine, made: make([]exec.Value, 0, 4)}}
	var results []exec.Value
	switch c.Pattern {
	case graph.AllReduce:
		results = x.toEachReplica(x.allReduce(c.Op, values))
	case graph.ReduceScatter:
		results = x.reduceScatter(c.Op, values)
	case graph.AllGather:
		results = x.toEachReplica(x.allGather(values))
	case graph.AllToAll:
		results = x.allToAll(values)
	case graph.Permute:
		if root, ok := broadcastRoot(c); ok {
			results = x.toEachReplica(x.broadcast(root, values))
		} else {
			results = x.permute(c.Sources, values)
		}
	}
	return x.finish(results)
}
