package npy

import (
	"strconv"
	"strings"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/sys/fault"
)

// bfloat16Descr is what NumPy writes for the bfloat16 of ml_dtypes and JAX. Its
// own two opaque bytes have no byte order, and so are "|V2".
const bfloat16Descr = "<V2"

var codes = map[dtype.DType]string{
	dtype.Bool: "b1",
	dtype.Int8: "i1", dtype.Int16: "i2", dtype.Int32: "i4", dtype.Int64: "i8",
	dtype.Uint8: "u1", dtype.Uint16: "u2", dtype.Uint32: "u4", dtype.Uint64: "u8",
	dtype.Float16: "f2", dtype.Float32: "f4", dtype.Float64: "f8", dtype.Complex64: "c8", dtype.Complex128: "c16",
}

// letters are the codes of C's types, but for long, whose size depends on who wrote the file.
var letters = map[string]string{
	"?": "b1", "b": "i1", "h": "i2", "i": "i4", "q": "i8", "B": "u1", "H": "u2", "I": "u4", "Q": "u8", "e": "f2", "f": "f4", "d": "f8",
	"F": "c8", "D": "c16",
}

// refusedKinds names NumPy's other kinds of element by their letter.
var refusedKinds = map[string]string{
	"O": "pickled Python objects", "S": "byte strings", "a": "byte strings", "U": "Unicode strings",
	"M": "datetime64 values", "m": "timedelta64 values", "V": "opaque (void) records",
}

func descrOf(t dtype.DType) string {
	if t.Size() == 1 {
		return "|" + codes[t]
	}
	return "<" + codes[t]
}

// parseDescr parses a byte order, a kind and a size, such as ">f4". The format allows whatever
// numpy.dtype takes, so other writers also give a letter, as in "<d", or a name, such as "uint8".
func parseDescr(descr string) (t dtype.DType, bigEndian bool, err error) {
	if descr == bfloat16Descr || descr == "bfloat16" {
		return dtype.BFloat16, false, nil
	}
	code := descr
	if strings.IndexAny(descr, "<>|=") == 0 {
		code = descr[1:]
	}
	for t, known := range codes {
		if code == known || letters[code] == known || descr == t.String() {
			return t, descr[0] == '>', nil
		}
	}
	return 0, false, fault.New(fault.Unsupported, "it holds %s (dtype %.40q), which weft does not load", describe(code), descr)
}

func describe(code string) string {
	kind := code[:min(len(code), 1)]
	if name, ok := refusedKinds[kind]; ok {
		return name
	}
	switch size, err := strconv.ParseUint(code[len(kind):], 10, 8); {
	case err == nil && kind == "c":
		return "complex" + strconv.FormatUint(8*size, 10) + " numbers"
	case err == nil && kind == "f":
		return "float" + strconv.FormatUint(8*size, 10) + " numbers"
	}
	return "values of an unknown type"
}
