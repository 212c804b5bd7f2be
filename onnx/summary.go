package onnx

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx/internal/convert"
	"github.com/weft/weft/onnx/internal/format"
	"github.com/weft/weft/onnx/internal/operators"
)

// Port is an input or an output of a model.
type Port struct {
	Name string
	// DType is 0 if the model states none, or one that weft lacks.
	DType weft.DType
	// Shape is nil if the model does not state the number of axes.
	Shape []Dim
	// Labels, for an output of a classifier, names its classes. They go with the columns of its scores.
	Labels []string
	// HoldsPositions is true for an output of strings, of which weft has no arrays. It holds their positions in Labels.
	HoldsPositions bool
}

// Dim is the length of one axis of a port.
type Dim struct {
	// Length is -1 unless it is fixed.
	Length int
	// Name is that of a length that may vary, such as "batch", if it has one.
	Name string
}

// String returns the length, or else its name, or else a question mark.
func (d Dim) String() string {
	if d.Length >= 0 {
		return fmt.Sprint(d.Length)
	}
	return convert.Printable(cmp.Or(d.Name, "?"))
}

// Type returns the type and the shape, as in float32(batch, 3, 224, 224).
func (p Port) Type() string {
	t := "any"
	if p.DType != 0 {
		t = p.DType.String()
	}
	if p.Shape == nil {
		return t + "(...)"
	} else if len(p.Shape) == 1 {
		return fmt.Sprintf("%s(%v,)", t, p.Shape[0])
	}
	lengths := make([]string, len(p.Shape))
	for i, d := range p.Shape {
		lengths[i] = d.String()
	}
	return fmt.Sprintf("%s(%s)", t, strings.Join(lengths, ", "))
}

// Metadata is what a model says about itself.
type Metadata struct {
	// Name is that of the graph.
	Name            string
	Description     string
	Domain          string
	Version         int64
	Producer        string
	ProducerVersion string
	IRVersion       int64
	// Opsets has the version of each domain of ops. The default domain is "ai.onnx".
	Opsets map[string]int
	// Properties are the author's own, such as a list of characters to recognise.
	Properties map[string]string
}

// Op names an op, and the opset that gives it its meaning.
type Op struct {
	// Domain is "ai.onnx" for the default one.
	Domain string
	Name   string
	Opset  int
}

// String returns the name, after the domain unless that is the default one.
func (o Op) String() string {
	if o.Domain == defaultDomain {
		return convert.Printable(o.Name)
	}
	return convert.Printable(o.Domain + "." + o.Name)
}

// Lack is one reason why weft cannot run a model.
type Lack struct {
	// Op is the zero value if the reason is the type of an input or an output.
	Op Op
	// Reason is empty if weft has no such op at all. Otherwise it names what is refused, such as an attribute.
	Reason string
}

// String returns the op, its opset and the reason.
func (l Lack) String() string {
	if l.Op == (Op{}) {
		return l.Reason
	} else if l.Reason == "" {
		return fmt.Sprintf("%v (opset %d)", l.Op, l.Op.Opset)
	}
	return fmt.Sprintf("%v (opset %d): %s", l.Op, l.Op.Opset, l.Reason)
}

// Summary describes a model, whether or not weft can run it.
type Summary struct {
	Metadata        Metadata
	Inputs, Outputs []Port
	// Ops counts the nodes of each op, in all of the model's graphs, with its functions inlined.
	Ops map[Op]int
	// WeightBytes is the size of the constants that the model uses.
	WeightBytes int64
	// Lacks is empty if weft can load the model.
	Lacks []Lack
}

// Inspect describes the model at a path, without loading its weights. It fails only if that is unreadable or malformed.
func Inspect(ctx context.Context, path string) (summary Summary, err error) {
	err = withFile(ctx, path, func(file *format.Model) error {
		program, err := convert.Link(ctx, file, operators.Table(), "")
		if err == nil {
			summary = summarise(file, program)
		}
		return err
	})
	return summary, err
}

const defaultDomain = "ai.onnx"

func opOf(u convert.Use) Op {
	if u == (convert.Use{}) {
		return Op{}
	}
	return Op{cmp.Or(u.Domain, defaultDomain), u.Op, u.Opset}
}

func portOf(p format.Port) Port {
	port := Port{Name: p.Name}
	if port.DType, _ = p.Type.DType(); p.Shape != nil {
		port.Shape = make([]Dim, len(p.Shape))
	}
	for i, d := range p.Shape {
		port.Shape[i] = Dim(d)
	}
	return port
}

func summarise(file *format.Model, p *convert.Program) Summary {
	s := Summary{Ops: make(map[Op]int), WeightBytes: p.Bytes(), Metadata: Metadata{
		Name: file.Graph.Name, Description: file.Doc, Domain: file.Domain, Version: file.Version, IRVersion: file.IRVersion,
		Producer: file.Producer, ProducerVersion: file.ProducerVersion, Opsets: make(map[string]int), Properties: file.Properties,
	}}
	for domain, version := range file.Opsets {
		s.Metadata.Opsets[cmp.Or(domain, defaultDomain)] = version
	}
	for _, port := range p.Main.Inputs {
		s.Inputs = append(s.Inputs, portOf(port))
	}
	for i, port := range p.Main.Outputs {
		s.Outputs = append(s.Outputs, portOf(port))
		s.Outputs[i].Labels, s.Outputs[i].HoldsPositions = p.Main.Labels(i), p.Main.HoldsPositions(i)
	}
	for use, n := range p.Uses {
		s.Ops[opOf(use)] = n
	}
	for _, l := range p.Lacks {
		s.Lacks = append(s.Lacks, Lack{opOf(l.Use), l.Reason})
	}
	return s
}

func lacksError(lacks []Lack) error {
	texts := make([]string, len(lacks))
	for i, l := range lacks {
		texts[i] = l.String()
	}
	return fault.New(fault.Unsupported, "the model needs what weft lacks: %s", strings.Join(texts, "; "))
}

func clonePorts(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i, p := range ports {
		ports[i].Shape, ports[i].Labels = slices.Clone(p.Shape), slices.Clone(p.Labels)
	}
	return ports
}

func (m Metadata) clone() Metadata {
	m.Opsets, m.Properties = maps.Clone(m.Opsets), maps.Clone(m.Properties)
	return m
}
