package arrayio_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

// npyFile returns a version 1 file with any header at all.
func npyFile(header string, data []byte) []byte {
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header)))
	return append(append(file, header...), data...)
}

func npyHeader(descr, shape string) string {
	return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + "}"
}

func encode(t testing.TB, f arrayio.Format, x *weft.Array) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, arrayio.Write(t.Context(), &file, f, x))
	return file.Bytes()
}

func TestNPYHeaderSpellings(t *testing.T) {
	rt, _ := open(t)
	want := weft.FromSlice(rt, []int16{1, 2})
	for _, header := range []string{
		npyHeader("'<i2'", "(2L,)"),
		npyHeader("'<h'", "(2,)"),
		npyHeader("'int16'", "(2,)"),
		npyHeader("u'=i2'", "( 2 , )") + "  \n",
		`{"shape":(2),"fortran_order":True,"descr":"i2",}`,
	} {
		x, err := arrayio.Read(t.Context(), rt, bytes.NewReader(npyFile(header, []byte{1, 0, 2, 0})), arrayio.NPY)
		must(t, err)
		wantSame(t, x, want)
	}
}

func TestNPYRefusals(t *testing.T) {
	rt, _ := open(t)
	described := func(descr, shape string) []byte { return npyFile(npyHeader(descr, shape), make([]byte, 64)) }
	for _, c := range []struct {
		file []byte
		kind error
		says string
	}{
		{nil, io.EOF, "empty"},
		{[]byte("1,2,3\n"), weft.ErrArgument, "not a .npy file"},
		{[]byte("\x80\x04\x95....."), weft.ErrUnsupported, "pickle"},
		{[]byte("\x93NUMPY\x04\x00...."), weft.ErrUnsupported, "version 4.0"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), weft.ErrArgument, "limit of 1.0 MiB"},
		{described("'<c32'", "(1,)"), weft.ErrUnsupported, "complex256"},
		{described("'<f16'", "(1,)"), weft.ErrUnsupported, "float128"},
		{described("'|O'", "(1,)"), weft.ErrUnsupported, "pickled"},
		{described("'<U3'", "(1,)"), weft.ErrUnsupported, "strings"},
		{described("'<M8[ns]'", "(1,)"), weft.ErrUnsupported, "datetime64"},
		{described("'|V2'", "(1,)"), weft.ErrUnsupported, "void"},
		{described("'<l'", "(1,)"), weft.ErrUnsupported, "unknown type"},
		{described("''", "(1,)"), weft.ErrUnsupported, "unknown type"},
		{described("[('a', '<f4')]", "(1,)"), weft.ErrUnsupported, "record"},
		{described("'<f4'", "(-1,)"), weft.ErrArgument, "expected a length"},
		{described("'<f4'", "(99999999999999999999,)"), weft.ErrShape, "limit"},
		{described("'<f4'", "(1073741824, 1073741824, 16)"), weft.ErrShape, "limit"},
		{described("'<f4'", "("+strings.Repeat("1,", 33)+")"), weft.ErrShape, "33 axes"},
		{described("'<f4', 'descr': '<f8'", "()"), weft.ErrArgument, "repeated"},
		{npyFile(npyHeader("'<f4'", "()")+"\r", []byte("\n1234")), weft.ErrArgument, "line ends were converted"},
		{npyFile("{'descr': '<f4', 'shape': ()}", nil), weft.ErrArgument, "fortran_order"},
		{npyFile(npyHeader("'<f4'", "()")+"x", nil), weft.ErrArgument, "expected the end"},
	} {
		_, err := arrayio.Read(t.Context(), rt, bytes.NewReader(c.file), arrayio.NPY)
		wantError(t, err, c.kind, c.says)
	}
}

func TestNPYFalseClaimAllocatesNothing(t *testing.T) {
	rt, _ := open(t)
	short := npyFile(npyHeader("'<f8'", "(100000000,)"), make([]byte, 100))
	long := append(slices.Clone(short), make([]byte, 2<<20)...)
	for _, r := range []io.Reader{
		bytes.NewReader(long), bytes.NewReader(gzipped(t, long)),
		bytes.NewBuffer(short), bytes.NewBuffer(gzipped(t, short)),
	} {
		_, err := arrayio.Read(t.Context(), rt, r, arrayio.NPY)
		wantError(t, err, io.ErrUnexpectedEOF, "800000000")
	}
	if peak := rt.DefaultDevice().Allocator().Stats().Peak; peak > 0 {
		t.Errorf("%d bytes were allocated", peak)
	}
}

// TestNPYInPieces reads arrays that are large enough to be shared among cores,
// one after another, from a file and from a stream.
func TestNPYInPieces(t *testing.T) {
	rt, _ := open(t)
	large, small := random(rt, weft.Int32, 3000001), random(rt, weft.Bool, 3)
	swapped := raw(t, large)
	for element := range slices.Chunk(swapped, 4) {
		slices.Reverse(element)
	}
	file := slices.Concat(encode(t, arrayio.NPY, small), npyFile(npyHeader("'>i4'", "(3000001,)"), swapped), encode(t, arrayio.NPY, small))
	for _, r := range []io.Reader{bytes.NewReader(file), iotest.DataErrReader(bytes.NewReader(file))} {
		for _, want := range []*weft.Array{small, large, small} {
			x, err := arrayio.Read(t.Context(), rt, r, arrayio.NPY)
			must(t, err)
			wantSame(t, x, want)
		}
		_, err := arrayio.Read(t.Context(), rt, r, arrayio.NPY)
		wantError(t, err, io.EOF)
	}
	_, err := arrayio.Read(t.Context(), rt, bytes.NewBuffer(encode(t, arrayio.NPY, large)[:5<<20]), arrayio.NPY)
	wantError(t, err, io.ErrUnexpectedEOF, "truncated")
}

func TestNPYBFloat16(t *testing.T) {
	rt, log := open(t)
	x := random(rt, weft.BFloat16, 3, 800001)
	y, err := arrayio.Read(t.Context(), rt, bytes.NewReader(encode(t, arrayio.NPY, x)), arrayio.NPY)
	must(t, err)
	if y.DType() != weft.Float32 || !slices.EqualFunc(floats(t, x), floats(t, y), sameFloat) || !strings.Contains(log.String(), "as float32") {
		t.Errorf("read %v with the warning %q, want the same values as float32", y.DType(), log)
	}
	y, err = arrayio.Read(t.Context(), rt, bytes.NewReader(npyFile(npyHeader("'<V2'", "(3, 800001)"), raw(t, x))), arrayio.NPY)
	must(t, err)
	wantSame(t, y, x)
}
