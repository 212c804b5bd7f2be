package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/weft/weft/internal/sys/fault"
	"github.com/weft/weft/onnx"
)

// runOnModel describes a model. One that weft cannot run is no failure: the description says what is lacking.
func (c *inspectCommand) runOnModel(path string) error {
	if len(c.reading) > 0 {
		return misusef("the flags for CSV and safetensors files do not apply to a model")
	}
	summary, err := onnx.Inspect(c.Context(), path)
	if err != nil {
		return err
	} else if c.json {
		return writeModelJSON(c.OutOrStdout(), summary)
	}
	return printText(c.OutOrStdout(), modelTable(summary))
}

// modelTable has a line for the file, and then a section for each part of the summary that is not empty.
func modelTable(s onnx.Summary) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	nodes, ops := 0, []string{}
	for _, op := range commonestFirst(s.Ops) {
		nodes, ops = nodes+s.Ops[op], append(ops, fmt.Sprintf("%s\t%d", printable(shorten(op.String())), s.Ops[op]))
	}
	fmt.Fprintf(w, "onnx, %s, %s of weights\n", counted(nodes, "node"), fault.Bytes(s.WeightBytes))
	section("inputs", portLines(s.Inputs))
	section("outputs", portLines(s.Outputs))
	section("opsets", pairLines(s.Metadata.Opsets))
	section("ops", ops)
	section("metadata", pairLines(statedMetadata(s.Metadata)))
	section("properties", pairLines(s.Metadata.Properties))
	section("weft lacks", describeLacks(s.Lacks))
	w.Flush()
	return text.String()
}

func commonestFirst(counts map[onnx.Op]int) []onnx.Op {
	return slices.SortedFunc(maps.Keys(counts), func(a, b onnx.Op) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name), a.Opset-b.Opset)
	})
}

func portLines(ports []onnx.Port) (lines []string) {
	for _, p := range ports {
		line := printable(shorten(p.Name)) + "\t" + printable(shorten(p.Type()))
		if list := shorten(quotedList(p.Labels)); p.HoldsPositions {
			line += "\tpositions in " + list
		} else if p.Labels != nil {
			line += "\tclasses " + list
		}
		lines = append(lines, line)
	}
	return lines
}

func pairLines[V any](pairs map[string]V) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, printable(shorten(key))+"\t"+printable(shorten(fmt.Sprint(pairs[key]))))
	}
	return lines
}

func describeLacks(lacks []onnx.Lack) (lines []string) {
	for _, l := range lacks {
		line := l.String()
		if strings.ContainsFunc(line, isHidden) {
			line = printable(line)
		}
		lines = append(lines, line)
	}
	return lines
}

// statedMetadata returns the standard fields that the model has filled in.
func statedMetadata(m onnx.Metadata) map[string]any {
	fields := map[string]any{
		"name": m.Name, "description": m.Description, "domain": m.Domain, "version": m.Version,
		"producer": m.Producer, "producer_version": m.ProducerVersion, "ir_version": m.IRVersion,
	}
	maps.DeleteFunc(fields, func(_ string, v any) bool { return v == "" || v == int64(0) })
	return fields
}

// portJSON has null for what is unknown. Each length is a number, a name or null.
type portJSON struct {
	Name           string   `json:"name"`
	DType          *string  `json:"dtype"`
	Shape          []any    `json:"shape"`
	Classes        []string `json:"classes,omitempty"`
	HoldsPositions bool     `json:"holds_positions,omitempty"`
}

// opJSON is an op with its count, or something that weft lacks.
type opJSON struct {
	Domain string `json:"domain,omitempty"`
	Op     string `json:"op,omitempty"`
	Opset  int    `json:"opset,omitempty"`
	Count  int    `json:"count,omitempty"`
	Reason string `json:"reason,omitempty"`
}

func portsJSON(ports []onnx.Port) []portJSON {
	all := make([]portJSON, len(ports))
	for i, p := range ports {
		j := &all[i]
		if j.Name, j.Classes, j.HoldsPositions = p.Name, p.Labels, p.HoldsPositions; p.DType != 0 {
			j.DType = new(p.DType.String())
		}
		if p.Shape != nil {
			j.Shape = make([]any, len(p.Shape))
		}
		for axis, d := range p.Shape {
			if d.Length >= 0 {
				j.Shape[axis] = d.Length
			} else if d.Name != "" {
				j.Shape[axis] = d.Name
			}
		}
	}
	return all
}

func writeModelJSON(w io.Writer, s onnx.Summary) error {
	ops, lacks, properties := []opJSON{}, []opJSON{}, make(map[string]string) // never null
	for _, op := range commonestFirst(s.Ops) {
		ops = append(ops, opJSON{Domain: op.Domain, Op: op.Name, Opset: op.Opset, Count: s.Ops[op]})
	}
	for _, l := range s.Lacks {
		lacks = append(lacks, opJSON{Domain: l.Op.Domain, Op: l.Op.Name, Opset: l.Op.Opset, Reason: l.Reason})
	}
	maps.Copy(properties, s.Metadata.Properties)
	return json.NewEncoder(w).Encode(struct {
		Format      string            `json:"format"`
		WeightBytes int64             `json:"weight_bytes"`
		Inputs      []portJSON        `json:"inputs"`
		Outputs     []portJSON        `json:"outputs"`
		Opsets      map[string]int    `json:"opsets"`
		Ops         []opJSON          `json:"ops"`
		Metadata    map[string]any    `json:"metadata"`
		Properties  map[string]string `json:"properties"`
		Lacks       []opJSON          `json:"lacks"`
	}{"onnx", s.WeightBytes, portsJSON(s.Inputs), portsJSON(s.Outputs), s.Metadata.Opsets, ops, statedMetadata(s.Metadata), properties, lacks})
}
