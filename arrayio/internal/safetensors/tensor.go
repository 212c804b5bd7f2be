package safetensors

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// maxEntry is a hundred times what the entry of a tensor with 32 axes needs.
const maxEntry = 64 << 10

var codes = map[dtype.DType]string{
	dtype.Bool: "BOOL",
	dtype.Int8: "I8", dtype.Int16: "I16", dtype.Int32: "I32", dtype.Int64: "I64",
	dtype.Uint8: "U8", dtype.Uint16: "U16", dtype.Uint32: "U32", dtype.Uint64: "U64",
	dtype.Float16: "F16", dtype.BFloat16: "BF16", dtype.Float32: "F32", dtype.Float64: "F64",
	dtype.Complex64: "C64",
}

// entry is a tensor as JSON.
type entry struct {
	DType   string  `json:"dtype"`
	Shape   []count `json:"shape"`
	Offsets []count `json:"data_offsets"`
}

// parse takes valid JSON. It goes key by key, since json.Unmarshal would let a later key, in
// any letter case, replace a field, and the tensor would differ from what other readers see.
func (e *entry) parse(text []byte) bool {
	d := json.NewDecoder(bytes.NewReader(text))
	if opening, _ := d.Token(); opening != json.Delim('{') {
		return false
	}
	fields := map[json.Token]any{"dtype": &e.DType, "shape": &e.Shape, "data_offsets": &e.Offsets}
	for d.More() {
		key, _ := d.Token()
		field, known := fields[key]
		if known {
			fields[key] = nil // into which nothing can be decoded
		} else {
			field = new(json.RawMessage)
		}
		if d.Decode(field) != nil {
			return false
		}
	}
	return true
}

// count is a length or an offset, small enough to add to another. Unlike a plain
// integer, it does not take null for 0.
type count int64

func (c *count) UnmarshalJSON(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 62)
	*c = count(n)
	return err
}

// parseTensor parses the value that d is at.
func parseTensor(name string, d *json.Decoder, float8 dtype.DType) (Tensor, error) {
	var text json.RawMessage
	if d.Decode(&text) != nil || len(text) > maxEntry {
		return Tensor{}, malformed("the entry of tensor %.80q exceeds the limit of %s", name, fault.Bytes(maxEntry))
	}
	var e entry
	if !e.parse(text) || e.DType == "" || e.Shape == nil || len(e.Offsets) != 2 || e.Offsets[0] > e.Offsets[1] {
		return Tensor{}, malformed("tensor %.80q needs a dtype, a shape and two data_offsets in order, each given once, but has %.120q", name, text)
	}
	t := Tensor{Name: name, size: int64(e.Offsets[1] - e.Offsets[0])}
	t.Offset = int64(e.Offsets[0])
	for _, n := range e.Shape {
		if n > math.MaxInt {
			return t, fault.New(fault.Shape, "tensor %.80q has a length of %d, over the limit of %d", name, n, math.MaxInt)
		}
		t.Shape = append(t.Shape, int(n))
	}
	if err := t.Shape.Check(); err != nil {
		return t, fmt.Errorf("tensor %.80q: %w", name, err)
	}
	size := int64(t.Shape.Size())
	if float8s[e.DType] != nil {
		t.widen(e.DType, float8)
	} else if t.DType, t.Err = parseCode(e.DType); t.Err != nil {
		return t, nil
	} else {
		size = t.Bytes()
	}
	if size != t.size {
		return t, malformed("tensor %.80q is %s with shape %v, which takes %d bytes, but its offsets cover %d", name, e.DType, t.Shape, size, t.size)
	}
	return t, nil
}

func parseCode(code string) (dtype.DType, error) {
	for t, known := range codes {
		if code == known {
			return t, nil
		}
	}
	kind := "values of an unknown type"
	switch width, _, _ := strings.Cut(code, "_"); width {
	case "F4", "F6", "F8":
		kind = "quantised float" + width[1:] + " numbers"
	}
	return 0, fault.New(fault.Unsupported, "it holds %s (dtype %.40q), which weft does not load", kind, code)
}
