package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/weft/weft/hal"
)

func (s suite) memoryTypes() {
	for flags := range hal.MemoryType(16) {
		b, err := s.device.Allocator().Allocate(s.ctx, hal.BufferSpec{Size: pooled, Type: flags})
		if errors.Is(err, hal.ErrUnsupported) && flags&(hal.HostLocal|hal.HostVisible) != 0 {
			continue
		}
		s.ok(err)
		if !b.Type().Has(flags) || b.Size() != pooled || b.Device() != s.device {
			s.Errorf("asking for %v gives %d bytes of %v on %v", flags, b.Size(), b.Type(), b.Device())
		}
		want := s.noise(pooled)
		s.ok(b.Write(s.ctx, 0, want))
		err = b.Map(func(data []byte) error {
			if !bytes.Equal(data, want) {
				s.Errorf("mapping %v memory shows other bytes than were written", b.Type())
			}
			data[5], want[5] = ^want[5], ^want[5]
			return errBroken
		})
		if b.Type().Has(hal.HostVisible) {
			s.fails("Map", err, errBroken)
		} else {
			s.fails("Map", err, hal.ErrUnsupported)
		}
		s.holds("Map", b, want)
		b.Release()
	}
}

// transfers runs each fill and copy, alone and in a batch, and compares with the same
// operation on Go slices.
func (s suite) transfers() {
	for _, size := range []int64{0, 1, 67, 4099, pooled + 3} {
		buffers := append(s.everyMemory(size), s.everyMemory(size)...)
		model := make(map[*hal.Buffer][]byte)
		for _, b := range buffers {
			model[b] = s.noise(size)
			s.ok(b.Write(s.ctx, 0, model[b]))
		}
		span := func() (offset, n int64) {
			if offset = s.random.Int64N(size + 1); s.random.IntN(8) == 0 {
				return offset, 0
			}
			return offset, s.random.Int64N(size - offset + 1)
		}
		for _, b := range buffers {
			offset, n := span()
			data := s.noise(n)
			s.ok(b.Write(s.ctx, offset, data))
			copy(model[b][offset:], data)
			s.holds(fmt.Sprintf("a write of %d at %d", n, offset), b, model[b])

			offset, n = span()
			data = make([]byte, n)
			if s.ok(b.Read(s.ctx, offset, data)); !bytes.Equal(data, model[b][offset:][:n]) {
				s.Fatalf("a read of %d at %d from %v memory is wrong", n, offset, b.Type())
			}

			for _, queued := range []bool{false, true} {
				for _, width := range []int64{1, 2, 4, 8} {
					offset, n := span()
					offset, n, pattern := offset-offset%width, n-n%width, s.noise(width)
					if queued {
						s.ok(s.wait(s.submit(s.device.Queue(), nil, hal.Fill(b, offset, n, pattern))))
					} else {
						s.ok(b.Fill(s.ctx, offset, n, pattern))
					}
					copy(model[b][offset:], bytes.Repeat(pattern, int(n/width)))
					s.holds(fmt.Sprintf("a fill of %d at %d with %x", n, offset, pattern), b, model[b])
				}
				for _, src := range buffers {
					offset, n := span()
					from := s.random.Int64N(size - n + 1)
					if src == b {
						n = min(n, max(offset-from, from-offset))
					}
					if queued {
						s.ok(s.wait(s.submit(s.device.Queue(), nil, hal.Copy(b, offset, src, from, n))))
					} else {
						s.ok(b.CopyFrom(s.ctx, offset, src, from, n))
					}
					copy(model[b][offset:], model[src][from:][:n])
					s.holds(fmt.Sprintf("a copy of %d from %d in %v to %d", n, from, src.Type(), offset), b, model[b])
				}
			}
		}
	}
}

// largeTransfers moves so much that a driver must split the transfer into pieces.
func (s suite) largeTransfers() {
	const size = 5<<20 + 8
	want := s.noise(size)
	src, dst := s.upload(want), s.allocate(hal.BufferSpec{Size: size})
	s.ok(dst.Fill(s.ctx, 0, size, want[:8]))
	s.holds("a fill", dst, bytes.Repeat(want[:8], size/8))
	s.ok(dst.CopyFrom(s.ctx, 1, src, 1, size-1))
	s.holds("a copy", dst, want)
}

func (s suite) bounds() {
	for _, b := range s.everyMemory(64) {
		want, other := s.noise(64), s.upload(s.noise(256))
		s.ok(b.Write(s.ctx, 0, want))
		for _, c := range []struct{ offset, size int64 }{{-1, 1}, {0, 65}, {64, 1}, {65, 0}, {0, -1}, {math.MaxInt64, 1}, {1, math.MaxInt64}, {math.MinInt64, 1}} {
			what := fmt.Sprintf(" of %d at %d", c.size, c.offset)
			s.fails("a fill"+what, b.Fill(s.ctx, c.offset, c.size, []byte{0}), hal.ErrIndex)
			s.fails("a copy in"+what, b.CopyFrom(s.ctx, c.offset, other, 0, c.size), hal.ErrIndex)
			s.fails("a copy out"+what, other.CopyFrom(s.ctx, 0, b, c.offset, c.size), hal.ErrIndex)
			batch := hal.Batch{Commands: []hal.Command{fill(b, 0), hal.Fill(b, c.offset, c.size, []byte{0})}}
			s.fails("a batch's fill"+what, s.device.Queue().Submit(s.ctx, batch), hal.ErrIndex)
			if 0 <= c.size && c.size < 100 {
				s.fails("a write"+what, b.Write(s.ctx, c.offset, make([]byte, c.size)), hal.ErrIndex)
				s.fails("a read"+what, b.Read(s.ctx, c.offset, make([]byte, c.size)), hal.ErrIndex)
			}
		}
		for _, c := range []struct{ offset, size, width int64 }{{0, 8, 0}, {0, 6, 3}, {0, 16, 16}, {1, 8, 2}, {0, 6, 4}} {
			s.fails(fmt.Sprintf("the fill %+v", c), b.Fill(s.ctx, c.offset, c.size, make([]byte, c.width)), hal.ErrArgument)
		}
		s.fails("an overlapping copy", b.CopyFrom(s.ctx, 0, b, 7, 8), hal.ErrArgument)
		s.ok(s.device.WaitIdle(s.ctx))
		s.holds("refused commands", b, want)
	}
}

func (s suite) usage() {
	source := s.allocate(hal.BufferSpec{Size: pooled, Usage: hal.UsageRead})
	target := s.allocate(hal.BufferSpec{Size: pooled, Usage: hal.UsageWrite})
	s.ok(target.CopyFrom(s.ctx, 0, source, 0, 8))
	s.fails("writing a source", source.Write(s.ctx, 0, []byte{1}), hal.ErrArgument)
	s.fails("filling a source", source.Fill(s.ctx, 0, 1, []byte{1}), hal.ErrArgument)
	s.fails("reading a target", target.Read(s.ctx, 0, []byte{1}), hal.ErrArgument)
	s.fails("copying from a target", target.CopyFrom(s.ctx, 0, target, 8, 8), hal.ErrArgument)
	if target.Map(func([]byte) error { return nil }) == nil {
		s.Error("a buffer without UsageMap was mapped")
	}
	target.Release()
	s.fails("writing after Release", target.Write(s.ctx, 0, []byte{1}), hal.ErrFreed)
	s.fails("submitting after Release", s.device.Queue().Submit(s.ctx, hal.Batch{Commands: []hal.Command{fill(target, 0)}}), hal.ErrFreed)
}

func (s suite) pooling() {
	a := s.device.Allocator()
	limit := a.Stats().Limit
	expect := func(when string, active, cached, peak int64) {
		s.Helper()
		want := hal.PoolStats{Active: active * pooled, Cached: cached * pooled, Peak: peak * pooled, Limit: limit}
		if got := a.Stats(); got != want {
			s.Fatalf("%s the pool has %+v, want %+v", when, got, want)
		}
	}
	expect("at first", 0, 0, 0)
	one, two := s.allocate(hal.BufferSpec{Size: pooled}), s.allocate(hal.BufferSpec{Size: pooled})
	expect("with two buffers", 2, 0, 2)
	start := new(hal.Semaphore)
	done := s.submit(s.device.Queue(), start, fill(one, 1))
	one.Release()
	expect("while a batch holds one", 2, 0, 2)
	s.ok(start.Signal(1))
	s.ok(s.wait(done))
	expect("after the batch", 1, 1, 2)
	s.allocate(hal.BufferSpec{Size: pooled - 1})
	expect("after a request of nearly that size", 2, 0, 2)
	two.Release()
	a.ClearCache()
	expect("after ClearCache", 1, 0, 2)
	for _, size := range []int64{limit + 1, math.MaxInt64} {
		_, err := a.Allocate(s.ctx, hal.BufferSpec{Size: size})
		s.fails("a request over the limit", err, hal.ErrOutOfMemory)
	}
	_, err := a.Allocate(s.ctx, hal.BufferSpec{Size: -1})
	s.fails("a negative size", err, hal.ErrArgument)
	expect("after refusals", 1, 0, 2)
}
