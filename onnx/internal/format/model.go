// Package format decodes an ONNX file into plain structs. It checks sizes and nesting, and gives no
// meaning to any op.
//
// A tensor's elements stay in the file until [Tensor.ReadInto] copies them to where they will live, so
// a model is never in memory twice. The field numbers in this package are those of onnx.proto.
//
// It may import internal/ir and internal/sys.
package format

import "fmt"

// Model is a decoded file.
type Model struct {
	IRVersion       int64
	Producer        string
	ProducerVersion string
	Domain          string
	Version         int64
	Doc             string
	Properties      map[string]string
	Opsets          Opsets
	Graph           *Graph
	Functions       []*Function
}

// Opsets has the version of each domain of ops. The default domain is "".
type Opsets map[string]int

// Graph is the model's main graph, or the body of a loop or a branch.
type Graph struct {
	Name            string
	Nodes           []*Node
	Initializers    []*Tensor
	Inputs, Outputs []Port
}

// Port is an input or an output of a graph.
type Port struct {
	Name string
	// Kind is "tensor", or else names a container, such as "sequence". It is empty if no type is stated.
	Kind string
	Type DataType
	// Shape is nil if the rank is not stated.
	Shape []Dim
}

// Dim is the length of one axis of a port.
type Dim struct {
	Length int    // or -1 if it may vary
	Name   string // of a length that may vary, if it has one
}

// Node is one use of an op or a function. An empty name stands for an optional input or output that is left out.
type Node struct {
	Name, Op, Domain, Overload string
	Inputs, Outputs            []string
	Attributes                 []*Attribute
}

// Function is an op that the model defines itself, in terms of others.
type Function struct {
	Name, Domain, Overload string
	Inputs, Outputs        []string
	Attributes             []string     // those that have no default
	Defaults               []*Attribute // the others
	Nodes                  []*Node
	Opsets                 Opsets
}

// Attribute is a fixed argument of a node. One that is a single number or string is a list of one.
type Attribute struct {
	Name string
	Kind AttributeKind
	// Reference, inside a function, names the attribute of the caller that gives this one's value.
	Reference string

	Ints    []int64
	Floats  []float32
	Strings []string
	Tensor  *Tensor
	Graph   *Graph
}

// AttributeKind is the type of an attribute.
type AttributeKind int32

// The kinds of attribute that ops read.
const (
	KindFloat        AttributeKind = 1
	KindInt          AttributeKind = 2
	KindString       AttributeKind = 3
	KindTensor       AttributeKind = 4
	KindGraph        AttributeKind = 5
	KindFloats       AttributeKind = 6
	KindInts         AttributeKind = 7
	KindStrings      AttributeKind = 8
	KindSparseTensor AttributeKind = 11
	KindType         AttributeKind = 13
)

var kindNames = map[AttributeKind]string{
	KindFloat: "a float", KindInt: "an integer", KindString: "a string", KindTensor: "a tensor", KindGraph: "a graph",
	KindFloats: "a list of floats", KindInts: "a list of integers", KindStrings: "a list of strings",
	KindSparseTensor: "a sparse tensor", KindType: "a type",
}

func (k AttributeKind) String() string {
	if name, ok := kindNames[k]; ok {
		return name
	}
	return fmt.Sprintf("of kind %d", k)
}
