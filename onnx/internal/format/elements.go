package format

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// This file finds a tensor's elements. They are raw bytes, a list of numbers, or in another file.

// tensor reads a tensor's description, and checks that the elements which it states are there.
func (d *decoder) tensor(message field) *Tensor {
	t, external, isExternal := new(Tensor), map[string]string{}, false
	var dims []int64
	var raw span
	for f := range d.message(message) {
		switch f.id {
		case 1:
			dims = d.appendInts(dims, f)
		case 2:
			t.Type = DataType(d.int(f))
		case 3:
			d.fail(fault.New(fault.Unsupported, "a tensor is stored in segments, which weft does not read"))
		case 6:
			t.Strings = append(t.Strings, d.string(f))
		case 8:
			t.Name = d.string(f)
		case 9:
			d.expect(f, protowire.BytesType)
			raw = f.span
		case 13:
			d.entry(f, external)
		case 14:
			isExternal = d.int(f) == 1
		}
	}
	if t.Shape = d.shape(t.Name, dims); d.err != nil {
		return t
	}
	have, want, unit := raw.size(), t.Bytes(), "bytes"
	switch list := listFor(t.Type); {
	case t.Type == String:
		have, want, unit = int64(len(t.Strings)), int64(t.Size()), "strings"
	case t.Type.bits() == 0:
		d.fail(fault.New(fault.Unsupported, "tensor %q has the type %q, which weft does not know", t.Name, t.Type))
	case isExternal:
		file, start, err := d.folder.find(external, want)
		if have, t.fill = want, copier(file, start); err != nil {
			d.fail(fmt.Errorf("tensor %q: %w", t.Name, err))
		}
	case have > 0:
		t.fill = copier(d.file, raw.start)
	default:
		have, t.fill = list.read(&d.reader, message.span, nil), list.copier(d.file, message.span)
	}
	if have != want {
		d.fail(invalid("tensor %q is %v%v, which takes %d %s, but it has %d", t.Name, t.Type, layout.Shape(t.Shape), want, unit, have))
	}
	return t
}

func (d *decoder) shape(name string, dims []int64) []int {
	shape := make(layout.Shape, len(dims))
	for i, n := range dims {
		shape[i] = int(min(max(n, -1), math.MaxInt))
	}
	if err := shape.Check(); err != nil {
		d.fail(fmt.Errorf("tensor %q: %w", name, err))
		return nil
	}
	return shape
}

// copier returns the function that reads bytes which lie in a file from some position on.
func copier(file io.ReaderAt, start int64) func(context.Context, []byte) error {
	const chunk = 16 << 20 // between looks at the context
	return func(ctx context.Context, dst []byte) error {
		for at := 0; at < len(dst); at += chunk {
			if err := context.Cause(ctx); err != nil {
				return err
			} else if err := readAt(file, dst[at:min(at+chunk, len(dst))], start+int64(at)); err != nil {
				return err
			}
		}
		return nil
	}
}

// list describes the repeated field that holds the elements of some type. The low bytes of each number are those of the data.
type list struct {
	id    protowire.Number
	wire  protowire.Type
	bytes int64
}

func listFor(t DataType) list {
	switch d, _ := t.DType(); d {
	case dtype.Float32, dtype.Complex64:
		return list{4, protowire.Fixed32Type, 4}
	case dtype.Float64, dtype.Complex128:
		return list{10, protowire.Fixed64Type, 8}
	case dtype.Int64:
		return list{7, protowire.VarintType, 8}
	case dtype.Uint32, dtype.Uint64:
		return list{11, protowire.VarintType, int64(d.Size())}
	}
	return list{5, protowire.VarintType, int64(max(t.bits()/8, 1))}
}

// read returns how many bytes of data the list in a tensor's message stands for. It writes those that fit to dst.
func (l list) read(r *reader, message span, dst []byte) (total int64) {
	for f := range r.fields(message) {
		if f.id != l.id {
			continue
		} else if f.wire == protowire.BytesType && l.wire != protowire.VarintType { // packed floats are raw bytes
			if total+f.size() <= int64(len(dst)) {
				r.fail(copier(r.file, f.start)(r.ctx, dst[total:total+f.size()]))
			}
			total += f.size()
			continue
		}
		for number := range r.numbers(f, l.wire) {
			if total+l.bytes <= int64(len(dst)) {
				var word [8]byte
				binary.LittleEndian.PutUint64(word[:], number)
				copy(dst[total:], word[:l.bytes])
			}
			total += l.bytes
		}
	}
	return total
}

func (l list) copier(file io.ReaderAt, message span) func(context.Context, []byte) error {
	return func(ctx context.Context, dst []byte) error {
		r := &reader{ctx: ctx, file: file}
		if l.read(r, message, dst) != int64(len(dst)) {
			r.fail(invalid("the file changed while it was being read"))
		}
		return r.err
	}
}
