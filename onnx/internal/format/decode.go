package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/internal/sys/hostmem"
)

// The limits on a model.
const (
	// MaxFileBytes is the most that a protocol buffer can hold. Larger models have external data.
	MaxFileBytes = 1<<31 - 1
	// MaxNesting bounds graphs within graphs, and functions within functions.
	MaxNesting = 64
	// MaxNodes bounds the nodes of all graphs together, also once functions have been inlined.
	MaxNodes = 1_000_000
)

// The errors for those limits.
var (
	ErrTooLarge     = invalid("a model's file holds at most 2 GiB; a larger model must keep its weights as external data")
	ErrTooDeep      = fault.New(fault.Unsupported, "graphs and functions nest beyond the limit of %d levels", MaxNesting)
	ErrTooManyNodes = fault.New(fault.Unsupported, "the model exceeds the limit of %d nodes", MaxNodes)
)

type decoder struct {
	reader
	folder       *Folder
	depth, nodes int
}

// Decode reads the model in a file of some size. Its tensors read their elements later, from that file
// or from the folder. If the folder is nil, a tensor with external data is an error.
func Decode(ctx context.Context, file io.ReaderAt, size int64, folder *Folder) (*Model, error) {
	if size > MaxFileBytes {
		return nil, ErrTooLarge
	}
	d := &decoder{reader: reader{ctx: ctx, file: file}, folder: folder}
	m := d.model(span{0, size})
	if d.err != nil {
		return nil, d.err
	} else if m.Graph == nil {
		return nil, invalid("this is not an ONNX model: it has no graph")
	}
	return m, nil
}

// DecodeStream is Decode for a file that can only be read once. It keeps all of that in memory.
func DecodeStream(ctx context.Context, r io.Reader, folder *Folder) (*Model, error) {
	var data bytes.Buffer
	for chunk := int64(1 << 20); data.Len() <= MaxFileBytes-1; {
		if err := cmp.Or(context.Cause(ctx), hostmem.Check(2*int64(data.Len()))); err != nil {
			return nil, err
		} else if _, err := io.CopyN(&data, r, chunk); errors.Is(err, io.EOF) {
			return Decode(ctx, bytes.NewReader(data.Bytes()), int64(data.Len()), folder)
		} else if err != nil {
			return nil, err
		}
	}
	return nil, ErrTooLarge
}

func (d *decoder) model(s span) *Model {
	m := &Model{Opsets: Opsets{}, Properties: map[string]string{}}
	for f := range d.fields(s) {
		switch f.id {
		case 1:
			m.IRVersion = d.int(f)
		case 2:
			m.Producer = d.string(f)
		case 3:
			m.ProducerVersion = d.string(f)
		case 4:
			m.Domain = d.string(f)
		case 5:
			m.Version = d.int(f)
		case 6:
			m.Doc = d.string(f)
		case 7:
			if m.Graph != nil {
				d.failAt(f.start, "there is a second main graph")
			}
			m.Graph = d.graph(f)
		case 8:
			d.opset(f, m.Opsets)
		case 14:
			d.entry(f, m.Properties)
		case 25:
			m.Functions = append(m.Functions, d.function(f))
		}
	}
	return m
}

func (d *decoder) entry(f field, into map[string]string) {
	var key, value string
	for f := range d.message(f) {
		switch f.id {
		case 1:
			key = d.string(f)
		case 2:
			value = d.string(f)
		}
	}
	into[key] = value
}

// domain reads the name of a domain. The default one has two.
func (d *decoder) domain(f field) string {
	if name := d.string(f); name != "ai.onnx" {
		return name
	}
	return ""
}

func (d *decoder) opset(f field, into Opsets) {
	var domain string
	var version int64
	for f := range d.message(f) {
		switch f.id {
		case 1:
			domain = d.domain(f)
		case 2:
			version = d.int(f)
		}
	}
	into[domain] = max(into[domain], int(min(version, math.MaxInt32)))
}

func (d *decoder) graph(f field) *Graph {
	if d.depth++; d.depth > MaxNesting {
		d.fail(ErrTooDeep)
	}
	g := new(Graph)
	for f := range d.message(f) {
		switch f.id {
		case 1:
			g.Nodes = append(g.Nodes, d.node(f))
		case 2:
			g.Name = d.string(f)
		case 5:
			g.Initializers = append(g.Initializers, d.tensor(f))
		case 11:
			g.Inputs = append(g.Inputs, d.port(f))
		case 12:
			g.Outputs = append(g.Outputs, d.port(f))
		case 15:
			g.Initializers = append(g.Initializers, d.sparseTensor(f))
		}
	}
	d.depth--
	return g
}

func (d *decoder) function(f field) *Function {
	fn := &Function{Opsets: Opsets{}}
	for f := range d.message(f) {
		switch f.id {
		case 1:
			fn.Name = d.string(f)
		case 4:
			fn.Inputs = append(fn.Inputs, d.string(f))
		case 5:
			fn.Outputs = append(fn.Outputs, d.string(f))
		case 6:
			fn.Attributes = append(fn.Attributes, d.string(f))
		case 7:
			fn.Nodes = append(fn.Nodes, d.node(f))
		case 9:
			d.opset(f, fn.Opsets)
		case 10:
			fn.Domain = d.domain(f)
		case 11:
			fn.Defaults = append(fn.Defaults, d.attribute(f))
		case 13:
			fn.Overload = d.string(f)
		}
	}
	return fn
}

func (d *decoder) node(f field) *Node {
	if d.nodes++; d.nodes > MaxNodes {
		d.fail(ErrTooManyNodes)
	}
	n := new(Node)
	for f := range d.message(f) {
		switch f.id {
		case 1:
			n.Inputs = append(n.Inputs, d.string(f))
		case 2:
			n.Outputs = append(n.Outputs, d.string(f))
		case 3:
			n.Name = d.string(f)
		case 4:
			n.Op = d.string(f)
		case 5:
			n.Attributes = append(n.Attributes, d.attribute(f))
		case 7:
			n.Domain = d.domain(f)
		case 8:
			n.Overload = d.string(f)
		}
	}
	return n
}

func (d *decoder) attribute(f field) *Attribute {
	a := new(Attribute)
	for f := range d.attributeFields(f, a) {
		switch f.id {
		case 1:
			a.Name = d.string(f)
		case 2, 7:
			for bits := range d.numbers(f, protowire.Fixed32Type) {
				d.spend(8)
				a.Floats = append(a.Floats, math.Float32frombits(uint32(bits)))
			}
		case 3, 8:
			a.Ints = d.appendInts(a.Ints, f)
		case 4, 9:
			a.Strings = append(a.Strings, d.string(f))
		case 5:
			a.Tensor = d.tensor(f)
		case 6:
			a.Graph = d.graph(f)
		case 20:
			a.Kind = AttributeKind(d.int(f))
		case 21:
			a.Reference = d.string(f)
		case 22:
			a.Tensor = d.sparseTensor(f)
		}
	}
	switch a.Kind { // a writer may leave out a single value that is zero
	case KindFloat:
		a.Floats = last(a.Floats)
	case KindInt:
		a.Ints = last(a.Ints)
	case KindString:
		a.Strings = last(a.Strings)
	case KindTensor, KindSparseTensor, KindGraph:
		if a.Reference == "" && (a.Kind == KindGraph && a.Graph == nil || a.Kind != KindGraph && a.Tensor == nil) {
			d.fail(invalid("attribute %q is %v, but has no value", a.Name, a.Kind))
		}
	}
	return a
}

// last returns a list of one: the last of the given list, or else zero.
func last[T any](list []T) []T {
	if len(list) == 0 {
		return make([]T, 1)
	}
	return list[len(list)-1:]
}

var containers = map[protowire.Number]string{4: "sequence", 5: "map", 7: "opaque value", 8: "sparse tensor", 9: "optional value"}

func (d *decoder) port(f field) (p Port) {
	for f := range d.message(f) {
		switch f.id {
		case 1:
			p.Name = d.string(f)
		case 2:
			for f := range d.message(f) {
				if f.id == 1 {
					d.tensorType(f, &p)
				} else if kind, ok := containers[f.id]; ok {
					p.Kind = kind
				}
			}
		}
	}
	return p
}

func (d *decoder) tensorType(f field, p *Port) {
	p.Kind = "tensor"
	for f := range d.message(f) {
		switch f.id {
		case 1:
			p.Type = DataType(d.int(f))
		case 2:
			p.Shape = []Dim{}
			for f := range d.message(f) {
				if f.id == 1 {
					p.Shape = append(p.Shape, d.dim(f))
				}
				if len(p.Shape) > layout.MaxRank {
					d.fail(fault.New(fault.Unsupported, "%q has more than %d axes", p.Name, layout.MaxRank))
				}
			}
		}
	}
}

func (d *decoder) dim(f field) Dim {
	dim := Dim{Length: -1}
	for f := range d.message(f) {
		switch f.id {
		case 1:
			dim = Dim{Length: int(min(max(d.int(f), -1), math.MaxInt))}
		case 2:
			dim = Dim{Length: -1, Name: d.string(f)}
		}
	}
	return dim
}
