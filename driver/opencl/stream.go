package opencl

import (
	"context"
	"time"

	"github.com/weft/weft/driver/opencl/internal/cl"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// stream implements driver.AsyncStream with a command queue.
type stream struct {
	device *device
	queue  cl.Queue
	open   *batch // the commands since the last Flush
	spans  *[]driver.Span
}

// command calls enqueue, which may enqueue several OpenCL commands for one of the stream's.
// If the stream is being timed, it records which events are theirs.
func (s *stream) command(enqueue func() error) error {
	if s.spans == nil {
		return classify(enqueue())
	}
	t := timing{spans: s.spans, issued: time.Now(), from: len(s.open.events)}
	err := enqueue()
	if err == nil {
		t.to = len(s.open.events)
		s.open.timings = append(s.open.timings, t)
	}
	return classify(err)
}

func (s *stream) Write(dst driver.Region, src []byte) error {
	s.open.pins.Pin(&src[0])
	return s.command(func() error { return s.open.add(s.queue.Write(bufferOf(dst.Memory), dst.Offset, src)) })
}

func (s *stream) Read(dst []byte, src driver.Region) error {
	s.open.pins.Pin(&dst[0])
	return s.command(func() error { return s.open.add(s.queue.Read(dst, bufferOf(src.Memory), src.Offset)) })
}

func (s *stream) Copy(dst, src driver.Region, size int64) error {
	return s.command(func() error {
		return s.open.add(s.queue.Copy(bufferOf(dst.Memory), dst.Offset, bufferOf(src.Memory), src.Offset, size))
	})
}

func (s *stream) Fill(dst driver.Region, size int64, pattern []byte) error {
	return s.command(func() error { return s.open.add(s.queue.Fill(bufferOf(dst.Memory), dst.Offset, size, pattern)) })
}

func (s *stream) Launch(_ context.Context, compiled driver.Executable, args []driver.Region, params []uint64) error {
	for _, arg := range args {
		if len(arg.Host) > 0 { // OpenCL does not let a kernel use a buffer that is mapped
			return fault.New(fault.Unsupported, "an OpenCL kernel cannot use pinned memory; copy it to the device")
		}
	}
	e := compiled.(*executable)
	s.open.programs = append(s.open.programs, e.Program)
	e.Program.Objects.begin()
	if len(e.Bounds) == 0 {
		return s.command(func() error { return s.launch(e, args, params, 0) })
	}
	status, err := s.device.takeStatus()
	if err != nil {
		return classify(err)
	}
	c := &check{status: status, bounds: e.Bounds}
	s.open.checks = append(s.open.checks, c)
	if err := s.command(func() error { return s.launch(e, args, params, status) }); err != nil {
		return err
	}
	copied := make([]byte, 8*len(e.Bounds))
	s.open.pins.Pin(&copied[0])
	if err = s.open.add(s.queue.Read(copied, status, 0)); err == nil {
		c.copied = copied
	}
	return classify(err)
}

func (s *stream) launch(e *executable, regions []driver.Region, params []uint64, status cl.Mem) error {
	p := e.Program.Objects
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, stage := range e.Stages {
		if stage.Groups == 0 { // OpenCL 1.2 refuses an empty launch
			continue
		}
		for j, arg := range stage.Args {
			p.word = arg.Word(regions, params, uint64(status), wordOf)
			if err := p.kernels[i].SetArg(j, &p.word); err != nil {
				return err
			}
		}
		if err := s.open.add(s.queue.Launch(p.kernels[i], stage.Groups, stage.Threads)); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) Time(spans *[]driver.Span) { s.spans = spans }

func (s *stream) Flush() driver.Fence {
	b := s.open
	s.open = new(batch)
	var err error
	if len(b.events) == 0 { // the fence must still wait for earlier commands
		err = b.add(s.queue.Marker())
	}
	if err == nil {
		err = s.queue.Flush()
	}
	return func() error { return s.finish(b, err) }
}

func (s *stream) Close() error {
	s.queue.Release()
	return nil
}
