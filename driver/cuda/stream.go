package cuda

import (
	"cmp"
	"context"
	"errors"

	"github.com/weft/weft/driver/cuda/internal/cu"
	"github.com/weft/weft/driver/cuda/internal/cublas"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// stream implements driver.AsyncStream.
type stream struct {
	device *device
	handle cu.Stream
	blas   cublas.Handle // created for the first product
	open   *batch        // the commands since the last Flush
	spans  *[]driver.Span
}

func (d *device) NewStream() (driver.Stream, error) {
	s := &stream{device: d, open: new(batch)}
	if err := d.doWithRetry(func() (err error) { s.handle, err = cu.NewStream(); return err }); err != nil {
		return nil, err
	}
	return s, nil
}

// command calls enqueue, between two events if the stream is being timed. If the events cannot
// be created, the command still runs and its span is empty.
func (s *stream) command(enqueue func() error) error {
	if s.spans == nil {
		return enqueue()
	}
	t := timing{spans: s.spans}
	_ = s.device.do(func() (err error) { t.start, err = s.handle.Mark(true); return err })
	if err := enqueue(); err != nil {
		s.device.dispose(t.start.Destroy)
		return err
	}
	_ = s.device.do(func() (err error) { t.end, err = s.handle.Mark(true); return err })
	s.open.timings = append(s.open.timings, t)
	return nil
}

// transfer is command for a single call of the library.
func (s *stream) transfer(call func() error) error {
	return s.command(func() error { return s.device.doWithRetry(call) })
}

func (s *stream) Write(dst driver.Region, src []byte) error {
	s.open.pins.Pin(&src[0])
	return s.transfer(func() error { return s.handle.Write(addressOf(dst), src) })
}

func (s *stream) Read(dst []byte, src driver.Region) error {
	s.open.pins.Pin(&dst[0])
	return s.transfer(func() error { return s.handle.Read(dst, addressOf(src)) })
}

func (s *stream) Fill(dst driver.Region, size int64, pattern []byte) error {
	return s.transfer(func() error { return s.handle.Fill(addressOf(dst), size, pattern) })
}

func (s *stream) Copy(dst, src driver.Region, size int64) error {
	to, from := allocationOf(dst.Memory).owner, allocationOf(src.Memory).owner
	if to == from {
		return s.transfer(func() error { return s.handle.Copy(addressOf(dst), addressOf(src), size) })
	}
	err := s.transfer(func() error { return s.handle.CopyPeer(addressOf(dst), to.context, addressOf(src), from.context, size) })
	if errors.Is(err, driver.ErrLost) && s.device.health() == nil {
		result, _ := errors.AsType[cu.Result](err)
		return fault.New(fault.Device, "the other device of a copy has failed: %w", result)
	}
	return err
}

// health returns the sticky error of the device's context, if it has one.
func (d *device) health() error { return d.do(d.service.Synchronize) }

func (s *stream) Launch(_ context.Context, e driver.Executable, args []driver.Region, params []uint64) error {
	return s.command(func() error {
		if p, ok := e.(*product); ok {
			return s.multiply(p, args, params)
		}
		return s.launch(e.(*generated), args, params)
	})
}

func (s *stream) launch(e *generated, regions []driver.Region, params []uint64) error {
	var status cu.Pointer
	if len(e.Bounds) > 0 {
		if err := s.device.doWithRetry(func() (err error) { status, err = s.device.statuses.take(); return err }); err != nil {
			return err
		}
		s.open.checks = append(s.open.checks, check{status, e.Bounds})
	}
	s.open.programs = append(s.open.programs, e.Program)
	for i, stage := range e.Stages {
		if stage.Groups == 0 { // CUDA refuses an empty launch
			continue
		}
		words := make([]uint64, max(len(stage.Args), 1))
		for j, arg := range stage.Args {
			words[j] = arg.Word(regions, params, uint64(status), wordOf)
		}
		f := e.Program.Objects.functions[i]
		if err := s.device.doWithRetry(func() error { return s.handle.Launch(f, stage.Groups, stage.Threads, words) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) Time(spans *[]driver.Span) { s.spans = spans }

func (s *stream) Flush() driver.Fence {
	b := s.open
	s.open = new(batch)
	// If this fails, the fence waits for the whole stream, and finds any error that lasts.
	_ = s.device.do(func() (err error) { b.end, err = s.handle.Mark(false); return err })
	return func() error { return s.finish(b) }
}

func (s *stream) Close() error {
	s.device.dispose(func() {
		s.blas.Destroy()
		s.handle.Destroy()
	})
	return nil
}

func (s *stream) multiply(p *product, regions []driver.Region, params []uint64) error {
	err := s.device.doWithRetry(func() (err error) {
		if s.blas == 0 {
			if s.blas, err = cublas.New(s.handle); err != nil {
				return err
			}
		}
		return s.blas.Multiply(&p.call, p.a.in(regions), p.b.in(regions), p.c.in(regions))
	})
	if err != nil { // cuBLAS does not say whether the context has failed
		return cmp.Or(s.device.health(), err)
	} else if p.epilogue == nil {
		return nil
	}
	return s.launch(p.epilogue, regions, params)
}
