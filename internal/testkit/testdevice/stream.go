package testdevice

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/naive"
)

type stream struct {
	device   *Device
	commands []command     // since the last flush
	last     chan struct{} // closed when the work that was flushed has ended
	spans    *[]driver.Span
}

type command struct {
	run   func() error
	spans *[]driver.Span
}

func (s *stream) enqueue(run func() error) error {
	err := s.device.fault(Enqueue)
	if err == nil {
		s.commands = append(s.commands, command{run, s.spans})
	}
	return err
}

// move enqueues a copy between slices that are looked up when it runs.
func (s *stream) move(size int, dst, src func() []byte) error {
	require(size > 0, "an empty transfer")
	return s.enqueue(func() error {
		copy(dst()[:size], src()[:size])
		return nil
	})
}

func (s *stream) own(r driver.Region) func() []byte {
	require(r.Host == nil, "a region is in host memory")
	return func() []byte { return s.device.bytes(r) }
}

func host(data []byte) func() []byte { return func() []byte { return data } }

func (s *stream) Write(dst driver.Region, src []byte) error {
	return s.move(len(src), s.own(dst), host(src))
}

func (s *stream) Read(dst []byte, src driver.Region) error {
	return s.move(len(dst), host(dst), s.own(src))
}

func (s *stream) Copy(dst, src driver.Region, size int64) error {
	return s.move(int(size), s.own(dst), s.own(src))
}

func (s *stream) Fill(dst driver.Region, size int64, pattern []byte) error {
	return s.move(int(size), s.own(dst), host(slices.Repeat(pattern, int(size)/len(pattern))))
}

func (s *stream) Launch(_ context.Context, e driver.Executable, args []driver.Region, params []uint64) error {
	args, params = slices.Clone(args), slices.Clone(params)
	return s.enqueue(func() error {
		time.Sleep(e.(executable).way().Delay)
		buffers := make([]naive.Buffer, len(args))
		for i, arg := range args {
			buffers[i] = naive.Buffer{Data: s.device.bytes(driver.Region{Memory: arg.Memory}), Offset: arg.Offset}
		}
		return naive.Run(e.(executable).Kernel, buffers, params)
	})
}

func (s *stream) Time(spans *[]driver.Span) { s.spans = spans }

func (s *stream) Flush() driver.Fence {
	var err error
	commands, before, done := s.commands, s.last, make(chan struct{})
	s.commands, s.last = nil, done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		for _, c := range commands {
			err = cmp.Or(err, s.device.execute(c))
		}
	}()
	return func() error {
		<-done
		return err
	}
}

func (d *Device) execute(c command) error {
	d.paused.RLock()
	d.executed.Add(1)
	d.paused.RUnlock()
	start, err := time.Now(), d.fault(Execute)
	if err == nil {
		err = c.run()
	}
	if c.spans != nil {
		*c.spans = append(*c.spans, driver.Span{Start: start, End: time.Now()})
	}
	return err
}

func (s *stream) Close() error {
	require(s.commands == nil, "a stream was closed with commands that were never flushed")
	s.device.count(-1)
	return nil
}
