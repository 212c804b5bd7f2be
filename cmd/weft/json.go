package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/front/format"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/lang"
)

// writeJSON streams the results, one on each line, without holding their text.
func writeJSON(ctx context.Context, to io.Writer, results []lang.Result) error {
	w := bufio.NewWriterSize(to, 64<<10) // it keeps its first error, for Flush to return
	opening := "["
	for _, r := range results {
		x := r.Array
		name, _ := json.Marshal(r.Name)
		shape, _ := json.Marshal(x.Shape())
		fmt.Fprintf(w, `%s{"name":%s,"dtype":"%v","shape":%s,"data":[`, opening, name, x.DType(), shape)
		if err := weft.WriteRaw(ctx, &jsonElements{w: w, t: x.DType()}, x); err != nil {
			return err
		}
		opening = "]},\n "
	}
	fmt.Fprintln(w, "]}]")
	return w.Flush()
}

// jsonElements turns an array's bytes, which arrive as whole elements, into JSON values.
type jsonElements struct {
	w         *bufio.Writer
	t         weft.DType
	separator string
}

func (e *jsonElements) Write(data []byte) (int, error) {
	for raw := range slices.Chunk(data, e.t.Size()) {
		text := append(e.w.AvailableBuffer(), e.separator...)
		if _, err := e.w.Write(appendJSON(text, dtype.Read(e.t, raw))); err != nil {
			return 0, err
		}
		e.separator = ","
	}
	return len(data), nil
}

func appendJSON(dst []byte, s dtype.Scalar) []byte {
	switch v := s.Float(); {
	case s.Type == weft.Bool:
		return strconv.AppendBool(dst, v != 0)
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	}
	return format.AppendScalar(dst, s)
}
