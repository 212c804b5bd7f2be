package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// table has a line for the file, a row for each member, and then the metadata.
func (c contents) table() string {
	var size int64
	for _, m := range c.members {
		size += bytesOf(m.Member)
	}
	noun := "arrays"
	if len(c.members) == 1 {
		noun = "array"
	}
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%v, %d %s, %s\n", c.format, len(c.members), noun, fault.Bytes(size))
	row := func(cells ...string) {
		if !c.format.IsArchive() {
			cells = cells[1:]
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	if len(c.members) > 0 {
		row("name", "dtype", "shape", "min", "max", "mean", "std", "NaN")
	}
	for _, m := range c.members {
		row(m.cells()...)
	}
	if len(c.metadata) > 0 {
		fmt.Fprintln(w, "\nmetadata")
	}
	for _, line := range pairLines(c.metadata) {
		fmt.Fprintf(w, "  %s\n", line)
	}
	w.Flush()
	return text.String()
}

func (m memberReport) cells() []string {
	cells := []string{printable(shorten(m.Name)), "?", "?", "-", "-", "-", "-", "-"}
	if m.DType != 0 {
		cells[1] = m.DType.String()
	}
	if m.Shape != nil {
		cells[2] = layout.Shape(m.Shape).String()
	}
	for i, s := range m.summary {
		cells[3+i] = roughly(s)
	}
	if m.Err == nil {
		cells[7] = strconv.FormatInt(m.nans, 10)
	}
	return cells
}

// roughly gives a float or each part of a complex number six digits, and anything else in full.
func roughly(s dtype.Scalar) string {
	if re, im := s.Parts(); s.Type.IsComplex() {
		return strings.Replace(roughly(re)+"+"+roughly(im)+"j", "+-", "-", 1)
	}
	if v := s.Float(); s.Type.IsFloat() && !math.IsNaN(v) && !math.IsInf(v, 0) {
		return strconv.FormatFloat(v, 'g', 6, 64)
	}
	return string(format.AppendScalar(nil, s))
}

// shorten keeps one long text from filling the screen.
func shorten(text string) string {
	if short := fmt.Sprintf("%.200s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// printable quotes text from a file if a terminal could obey it, or would hide it.
func printable(text string) string {
	if text == "" || text[0] == '"' || text != strings.TrimSpace(text) || strings.ContainsFunc(text, isHidden) {
		return strconv.Quote(text)
	}
	return text
}

func isHidden(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }

// memberJSON has null for what is unknown.
type memberJSON struct {
	Name  string          `json:"name"`
	DType *string         `json:"dtype"`
	Shape []int           `json:"shape"`
	Min   json.RawMessage `json:"min"`
	Max   json.RawMessage `json:"max"`
	Mean  json.RawMessage `json:"mean"`
	Std   json.RawMessage `json:"std"`
	NaN   *int64          `json:"nan"`
	Error string          `json:"error,omitempty"`
}

func (c contents) writeJSON(w io.Writer) error {
	members := make([]memberJSON, len(c.members))
	for i, m := range c.members {
		j := &members[i]
		j.Name, j.Shape = m.Name, m.Shape
		if m.DType != 0 {
			j.DType = new(m.DType.String())
		}
		if m.Err != nil {
			j.Error = m.Err.Error()
		} else {
			j.NaN = &m.nans
		}
		if s := m.summary; s != nil {
			j.Min, j.Max, j.Mean, j.Std = format.AppendJSON(nil, s[0]), format.AppendJSON(nil, s[1]), format.AppendJSON(nil, s[2]), format.AppendJSON(nil, s[3])
		}
	}
	metadata := make(map[string]string) // never null
	maps.Copy(metadata, c.metadata)
	return json.NewEncoder(w).Encode(struct {
		Format   string            `json:"format"`
		Metadata map[string]string `json:"metadata"`
		Members  []memberJSON      `json:"members"`
	}{c.format.String(), metadata, members})
}
