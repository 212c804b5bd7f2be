package collective

import (
	"sync"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// stage returns v once it is in the host's memory. A CPU device's value is there already.
func (x *rankExchange) stage(v exec.Value) exec.Value {
	staged := x.moveTo(x.host, v)
	if x.err == nil {
		x.err = onDevice(v.Buffer.Device(), staged.Wait(x.ctx))
	}
	return staged
}

// allocate returns a new value on the host. After a failure the value has only a layout.
func (x *rankExchange) allocate(l *layout.Layout) exec.Value {
	if x.err != nil {
		return exec.Value{Layout: l}
	}
	v, err := exec.Allocate(x.ctx, x.host, l)
	return x.keep(x.host, v, err)
}

// fill copies src, which may be on any device, into dst, which is on the host.
func (x *rankExchange) fill(dst, src exec.Value) {
	x.withBytes([]exec.Value{dst}, func(data [][]byte) error { return onDevice(src.Buffer.Device(), x.engine.Read(x.ctx, src, data[0])) })
}

// valueMessage is a dense value on the host that goes to a rank, or comes from one.
type valueMessage struct {
	rank  int
	value exec.Value
}

func (x *rankExchange) swapValues(sends, receives []valueMessage) {
	values := make([]exec.Value, 0, 2)
	for _, messages := range [][]valueMessage{sends, receives} {
		for _, p := range messages {
			values = append(values, p.value)
		}
	}
	x.withBytes(values, func(data [][]byte) error {
		for i, p := range sends {
			x.world.send(p.rank, data[i])
		}
		for i, p := range receives {
			x.world.receive(p.rank, data[len(sends)+i])
		}
		return x.world.swapRound(x.ctx)
	})
}

// abandoned holds the buffers that a network may still be using, so that no pool hands them out again.
var abandoned sync.Map

// withBytes calls use with the bytes of some dense values on the host. If that fails, their
// buffers are never released, since the network may still be using them.
func (x *rankExchange) withBytes(values []exec.Value, use func(data [][]byte) error) {
	if x.err != nil {
		return
	}
	data := make([][]byte, len(values))
	var from func(next int) error
	from = func(next int) error {
		for next < len(values) && (data[next] != nil || values[next].Layout.Size == 0) {
			next++
		}
		if next == len(values) {
			return use(data)
		}
		buffer := values[next].Buffer
		return buffer.Map(func(all []byte) error {
			for i, v := range values {
				if v.Buffer == buffer && v.Layout.Size > 0 {
					data[i] = all[v.Offset*int64(v.Layout.Type.Size()):][:v.Layout.Bytes()]
				}
			}
			return from(next)
		})
	}
	if x.err = from(0); x.err != nil {
		for _, v := range values {
			abandoned.Store(v.Again().Buffer, nil)
		}
	}
}
