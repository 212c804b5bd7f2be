package arrayio_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// safetensorsFile returns a file with any header at all.
func safetensorsFile(header, data string) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func tensor(name, dtype, shape, offsets string) string {
	return `"` + name + `":{"dtype":"` + dtype + `","shape":[` + shape + `],"data_offsets":[` + offsets + `]}`
}

func object(entries ...string) string { return "{" + strings.Join(entries, ",") + "}" }

func TestSafetensorsAtOddOffsets(t *testing.T) {
	rt, _ := open(t)
	header := object(tensor("w", "F32", "1", "3,7"), tensor("none", "F64", "0,2", "3,3"), tensor("b", "U8", "3", "0,3"), `"__metadata__":null`)
	want := arrays{"b": weft.FromSlice(rt, []uint8{0x1f, 0x8b, 8}), "none": rt.Zeros(weft.Float64, 0, 2), "w": weft.FromSlice(rt, []float32{1})}
	// The later sizes are the magic numbers of a pickle and of gzip, as is the data.
	for _, size := range []int{len(header), len(header) + 1, 0x0280, 0x8b1f, 0x088b1f} {
		file := safetensorsFile(header+strings.Repeat(" ", size-len(header)), "\x1f\x8b\x08\x00\x00\x80\x3f")
		got, err := arrayio.ReadAll(t.Context(), rt, bytes.NewReader(file), 0)
		must(t, err)
		wantSameAll(t, got, want)
	}
}

func TestSafetensorsIgnoreUnknownFields(t *testing.T) {
	rt, _ := open(t)
	file := safetensorsFile(`{"a":{"dtype":"I8","shape":[2],"data_offsets":[0,2],"DType":"U8","Shape":[1,2],"more":{}}}`, "\xff\x01")
	x, err := arrayio.Read(t.Context(), rt, bytes.NewReader(file), arrayio.Safetensors)
	must(t, err)
	wantSame(t, x, weft.FromSlice(rt, []int8{-1, 1}))
}

func TestSafetensorsRefusals(t *testing.T) {
	rt, _ := open(t)
	of := func(entries ...string) []byte { return safetensorsFile(object(entries...), "12345678") }
	for _, c := range []struct {
		file []byte
		kind error
		says string
	}{
		{[]byte("<!DOCTYPE html>"), weft.ErrArgument, "limit of 100 MB"},
		{[]byte("version https://git-lfs"), weft.ErrUnsupported, "Git LFS"},
		{[]byte("\x00\x00\x00\x01\x00\x00\x00\x00{}"), io.ErrUnexpectedEOF, "16777216"},
		{safetensorsFile("[]", ""), weft.ErrArgument, "not a JSON object"},
		{safetensorsFile("{}x", ""), weft.ErrArgument, "'x'"},
		{safetensorsFile(strings.Repeat(`{"a":`, 20000), ""), weft.ErrArgument, "depth"},
		{of(tensor("\xff", "U8", "8", "0,8")), weft.ErrArgument, "UTF-8"},
		{of(`"__metadata__":{"a":1}`), weft.ErrArgument, "strings"},
		{of(`"a":{"dtype":"I64","data_offsets":[0,8]}`), weft.ErrArgument, "needs a dtype, a shape"},
		{of(`"a":{"dtype":"I64","dtype":"F64","shape":[],"data_offsets":[0,8]}`), weft.ErrArgument, "each given once"},
		{of(tensor("a", "U8", "-8", "0,8")), weft.ErrArgument, "needs"},
		{of(tensor("a", "U8", "8", "null,8")), weft.ErrArgument, "needs"},
		{of(tensor("a", "U8", "8", "8,0")), weft.ErrArgument, "in order"},
		{of(tensor("a", "F32", "100000,1000", "0,8")), weft.ErrArgument, "400000000 bytes, but its offsets cover 8"},
		{of(tensor("a", "F32", "100000000", "0,400000000")), io.ErrUnexpectedEOF, "400000000"},
		{of(tensor("a", "F32", "1073741824,1073741824,16", "0,0")), weft.ErrShape, "limit"},
		{of(tensor("a", "U8", strings.Repeat("1,", 40000)+"8", "0,8")), weft.ErrArgument, "limit of 64.0 KiB"},
		{of(tensor("a", "U8", "4", "0,4"), tensor("a", "U8", "4", "4,8")), weft.ErrArgument, "repeated"},
		{of(tensor("a", "U8", "8", "0,8"), tensor("b", "U8", "4", "4,8")), weft.ErrArgument, `"b" begins at offset 4`},
		{of(tensor("a", "U8", "4", "4,8")), weft.ErrArgument, "ends at 0"},
		{of(tensor("a", "U8", "4", "0,4")), weft.ErrArgument, "last 4 bytes"},
		{of(tensor("a", "C128", "1", "0,8")), weft.ErrUnsupported, "C128"},
		{of(tensor("a", "F8_E5M2", "8", "0,8")), weft.ErrUnsupported, `float8 numbers (dtype "F8_E5M2")`},
	} {
		_, err := arrayio.ReadAll(t.Context(), rt, bytes.NewReader(c.file), arrayio.Safetensors)
		wantError(t, err, c.kind, c.says)
	}
	if peak := rt.DefaultDevice().Allocator().Stats().Peak; peak > 0 {
		t.Errorf("%d bytes were allocated", peak)
	}
}

func TestSafetensorsAreAligned(t *testing.T) {
	rt, _ := open(t)
	wide := random(rt, weft.Int64, 2)
	file := encodeAll(t, arrayio.Safetensors, arrays{"a": random(rt, weft.Int8, 3), "bb": wide})
	if at := bytes.Index(file, raw(t, wide)); at%8 != 0 || slices.Contains(file[8:at], 0) {
		t.Errorf("the int64s are at byte %d of %q", at, file)
	}
}
