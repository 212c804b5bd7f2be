package collective

import (
	"sync"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/run/exec"
)

// stage returns v once it is in the host's memory. A CPU device's value is there already.
func (x *crossing) stage(v exec.Value) exec.Value {
	staged := x.reach(x.host, v)
	if x.err == nil {
		x.err = blame(v.Buffer.Device(), staged.Wait(x.ctx))
	}
	return staged
}

// allocate returns a value on the host. After a failure it has only its layout.
func (x *crossing) allocate(l *layout.Layout) exec.Value {
	if x.err != nil {
		return exec.Value{Layout: l}
	}
	v, err := exec.Allocate(x.ctx, x.host, l)
	return x.keep(x.host, v, err)
}

// fill copies a value from any device over one on the host.
func (x *crossing) fill(dst, src exec.Value) {
	x.mapped([]exec.Value{dst}, func(data [][]byte) error { return blame(src.Buffer.Device(), x.engine.Read(x.ctx, src, data[0])) })
}

// parcel is a dense value on the host that goes to a rank, or comes from one.
type parcel struct {
	rank  int
	value exec.Value
}

func (x *crossing) post(sends, receives []parcel) {
	values := make([]exec.Value, 0, 2)
	for _, parcels := range [][]parcel{sends, receives} {
		for _, p := range parcels {
			values = append(values, p.value)
		}
	}
	x.mapped(values, func(data [][]byte) error {
		for i, p := range sends {
			x.world.send(p.rank, data[i])
		}
		for i, p := range receives {
			x.world.receive(p.rank, data[len(sends)+i])
		}
		return x.world.carry(x.ctx)
	})
}

// abandoned holds the buffers that a network may still be using, so that no pool hands them out again.
var abandoned sync.Map

// mapped calls use with the bytes of some dense values on the host. If that fails, their buffers are held for good.
func (x *crossing) mapped(values []exec.Value, use func(data [][]byte) error) {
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
