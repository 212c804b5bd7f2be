package format

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/weft/weft/internal/ir/dtype"
)

// JSON writes the fields of an array's JSON object, without the braces:
//
//	"dtype":"float32","shape":[1,2],"data":[0.5,"NaN"]
//
// It calls read, which must write the array's bytes in row-major order, whole elements at
// a time. An error of w's may be left for its Flush to return.
func JSON(w *bufio.Writer, t dtype.DType, shape []int, read func(io.Writer) error) error {
	lengths, _ := json.Marshal(append([]int{}, shape...)) // which cannot fail, and is never null
	fmt.Fprintf(w, `"dtype":"%v","shape":%s,"data":[`, t, lengths)
	if err := read(&jsonElements{w: w, t: t}); err != nil {
		return err
	}
	return w.WriteByte(']')
}

// jsonElements turns an array's bytes, which arrive as whole elements, into JSON values.
type jsonElements struct {
	w         *bufio.Writer
	t         dtype.DType
	separator string
}

func (e *jsonElements) Write(data []byte) (int, error) {
	for raw := range slices.Chunk(data, e.t.Size()) {
		text := append(e.w.AvailableBuffer(), e.separator...)
		if _, err := e.w.Write(AppendJSON(text, dtype.Read(e.t, raw))); err != nil {
			return 0, err
		}
		e.separator = ","
	}
	return len(data), nil
}

// AppendJSON appends s as a JSON value. A float that is not finite becomes a string,
// and a complex number the list of its real and imaginary parts.
func AppendJSON(dst []byte, s dtype.Scalar) []byte {
	switch v := s.Float(); {
	case s.Type.IsComplex():
		re, im := s.Parts()
		return append(AppendJSON(append(AppendJSON(append(dst, '['), re), ','), im), ']')
	case s.Type == dtype.Bool:
		return strconv.AppendBool(dst, v != 0)
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	}
	return AppendScalar(dst, s)
}
