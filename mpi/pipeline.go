package mpi

import (
	"fmt"
	"slices"

	"github.com/weft/weft/internal/run/collective"
	"github.com/weft/weft/internal/sys/pages"
	"github.com/weft/weft/mpi/internal/libmpi"
)

const (
	// pieceSize is the most bytes in one MPI message. A rank cannot know whether its peer stages
	// a message, so every message is cut into pieces.
	pieceSize = 512 << 10
	// maxInFlight is the most requests that a pipeline has open, since libraries search their lists of them.
	maxInFlight = 64
)

// pipeline sends some messages, or receives them, a few pieces at a time. A piece that MPI may
// not see (staging.go says why) is copied through a ring buffer while the others travel.
type pipeline struct {
	comm  *libmpi.Comm
	tag   int
	sends bool
	ring  []byte // or nil, if all the messages are in tracked blocks

	pieces         []piece
	ended, started int // pieces[ended:started] are in flight
	// next is the first free position in the ring. Positions only grow, and are taken modulo its size.
	next int64
}

type piece struct {
	rank   int
	data   []byte
	staged bool

	// These are set when it starts.
	position int64  // in the ring, where it takes no room unless it is staged
	buffer   []byte // what MPI has: the data, or a part of the ring
	request  libmpi.Request
}

// load replaces the pipeline's work with some messages, and returns their size.
//
// With few pieces in flight, their order matters. If each of three ranks began by sending to the
// next and receiving from the next, none would end. So all ranks order their pieces by the
// distance from the sender up to the receiver, which both ends agree on. The job's first
// unfinished piece in that order is then first at both of its ends, and can always travel.
func (p *pipeline) load(messages []collective.Message) (size int) {
	p.pieces, p.ended, p.started, p.next = p.pieces[:0], 0, 0, 0
	for _, m := range messages {
		staged := !pages.IsTracked(m.Data)
		for data := range slices.Chunk(m.Data, pieceSize) {
			p.pieces = append(p.pieces, piece{rank: m.Rank, data: data, staged: staged})
		}
		size += len(m.Data)
	}
	slices.SortStableFunc(p.pieces, func(a, b piece) int { return p.distance(a.rank) - p.distance(b.rank) })
	return size
}

func (p *pipeline) distance(peer int) int {
	from, to := peer, p.comm.Rank
	if p.sends {
		from, to = to, from
	}
	return (to - from + p.comm.Size) % p.comm.Size
}

func (p *pipeline) done() bool { return p.ended == len(p.pieces) }

// oldest returns the first piece that has not ended. There must be one.
func (p *pipeline) oldest() *piece { return &p.pieces[p.ended] }

// fill starts the pieces that there is room for.
func (p *pipeline) fill() error {
	for p.started < len(p.pieces) && p.started-p.ended < maxInFlight && p.place(&p.pieces[p.started]) {
		if err := p.start(&p.pieces[p.started]); err != nil {
			return err
		}
		p.started++
	}
	return nil
}

// poll lets the library work, and reports whether the oldest piece has ended. It must follow a fill.
func (p *pipeline) poll() (moved bool, err error) {
	if p.done() {
		return false, nil
	}
	c := p.oldest()
	if ended, err := p.comm.Test(c.request); err != nil || !ended {
		return false, c.blame(err)
	}
	if c.staged && !p.sends {
		copy(c.data, c.buffer)
	}
	*c = piece{} // so that its data can be collected
	p.ended++
	return true, nil
}

// place gives the next piece its buffer, and reports whether the ring had room for that.
func (p *pipeline) place(c *piece) bool {
	c.position, c.buffer = p.next, c.data
	if !c.staged {
		return true
	}
	const cacheLine = 64
	size, ring := int64(len(c.data)), int64(len(p.ring))
	if left := ring - c.position%ring; left < size { // a piece cannot wrap around
		c.position += left
	}
	if c.position+size-p.oldest().position > ring {
		return false
	}
	c.buffer = p.ring[c.position%ring:][:size]
	p.next = c.position + (size+cacheLine-1)&^(cacheLine-1)
	return true
}

func (p *pipeline) start(c *piece) (err error) {
	if !p.sends {
		c.request, err = p.comm.Receive(c.buffer, c.rank, p.tag)
		return c.blame(err)
	}
	if c.staged {
		copy(c.buffer, c.data)
	}
	c.request, err = p.comm.Send(c.buffer, c.rank, p.tag)
	return c.blame(err)
}

// abandon gives up on the pieces in flight. MPI cannot take them back, so their memory stays mapped.
func (p *pipeline) abandon() {
	for _, c := range p.pieces[p.ended:p.started] {
		pages.Strand(c.buffer)
	}
	p.pieces, p.ended, p.started = nil, 0, 0
}

func (c *piece) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("with rank %d: %w", c.rank, err)
}
