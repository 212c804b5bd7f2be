package hal

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/backend/event"
)

// hostPiece is how many bytes the host moves between looks at the context.
const hostPiece = 4 << 20

// issuer gives one batch's commands to a stream, or carries them out on the host.
type issuer struct {
	ctx    context.Context
	device *Device // whose stream it is
	stream driver.Stream
	async  driver.AsyncStream // the same stream, or nil
	batch  *batch             // nil if the work is done on the caller's goroutine
	trail  *trail             // nil unless the batch is being profiled
}

func (s issuer) command(c *Command) error {
	if err := checkContext(s.ctx); err != nil {
		return err
	}
	toDevice, fromDevice := c.dst.remote() != nil, c.src.remote() != nil
	switch {
	case c.op == opCall:
		return s.onHost(event.Event{Kind: event.Host, Name: "call"}, func() error { return guarded(s.ctx, c.call) })
	case c.size == 0:
		return nil
	case c.op == opFill && toDevice:
		return s.enqueued(transfer("fill", c), s.async.Fill(c.dst.region(), c.size, c.pattern))
	case c.op == opFill:
		return s.onHost(transfer("fill", c), func() error { return fillBytes(s.ctx, c.dst.bytes(c.size), c.pattern) })
	case toDevice && fromDevice:
		return s.enqueued(transfer("copy", c), s.async.Copy(c.dst.region(), c.src.region(), c.size))
	case toDevice:
		return s.enqueued(transfer("write", c), s.async.Write(c.dst.region(), c.src.bytes(c.size)))
	case fromDevice:
		return s.enqueued(transfer("read", c), s.async.Read(c.dst.bytes(c.size), c.src.region()))
	}
	return s.onHost(transfer("copy", c), func() error { return copyBytes(s.ctx, c.dst.bytes(c.size), c.src.bytes(c.size)) })
}

func transfer(name string, c *Command) event.Event {
	return event.Event{Kind: event.Transfer, Name: name, Bytes: c.size}
}

// enqueued passes on the outcome of giving the stream a command.
func (s issuer) enqueued(e event.Event, err error) error {
	if s.trail != nil && err == nil {
		s.trail.untimed = append(s.trail.untimed, e)
	}
	return s.device.noteLoss(err)
}

// onHost does work once the stream has caught up.
func (s issuer) onHost(e event.Event, work func() error) error {
	if s.async != nil {
		if err := s.async.Flush()(); err != nil {
			return s.device.noteLoss(err)
		}
	}
	defer s.trail.time(e)()
	return work()
}

// guarded turns a panic into an error: on a queue's goroutine, the user could not recover it.
func guarded(ctx context.Context, f func(context.Context) error) (err error) {
	// A goroutine of its own also keeps runtime.Goexit from ending the queue's.
	var done sync.WaitGroup
	err = errors.New("a host function ended its goroutine")
	done.Go(func() {
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("a host function panicked: %v\n%s", r, debug.Stack())
			}
		}()
		err = f(ctx)
	})
	done.Wait()
	return err
}

func copyBytes(ctx context.Context, dst, src []byte) (err error) {
	for at := 0; at < len(dst) && err == nil; at += hostPiece {
		if err = checkContext(ctx); err == nil {
			copy(dst[at:min(at+hostPiece, len(dst))], src[at:])
		}
	}
	return err
}

func fillBytes(ctx context.Context, dst, pattern []byte) (err error) {
	const cached = 32 << 10 // the source of the copies stays in the L1 cache
	for n := copy(dst, pattern); n < len(dst) && err == nil; {
		if n += copy(dst[n:], dst[:min(n, cached)]); n%hostPiece == 0 {
			err = checkContext(ctx)
		}
	}
	return err
}
