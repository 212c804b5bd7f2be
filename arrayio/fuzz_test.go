package arrayio_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"log/slog"
	"slices"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

func isRefusal(err error) bool {
	kinds := []error{weft.ErrArgument, weft.ErrShape, weft.ErrUnsupported, weft.ErrOutOfMemory}
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}

// checkAnyInput requires that data is refused with a sentinel, or else gives an
// array whose values survive being written and read again.
func checkAnyInput(t *testing.T, rt *weft.Runtime, data []byte, f arrayio.Format, opts ...arrayio.Option) {
	x, err := arrayio.Read(t.Context(), rt, bytes.NewReader(data), f, opts...)
	if err != nil {
		if x != nil || !isRefusal(err) {
			t.Fatalf("the error %q is of no kind, or comes with an array", err)
		}
		return
	}
	defer x.Free()
	if f == arrayio.CSV && (x.Rank() != 2 || x.Size() == 0) { // it was a .npy file
		f = arrayio.NPY
	}
	y, err := arrayio.Read(t.Context(), rt, bytes.NewReader(encode(t, f, x)), f)
	must(t, err)
	defer y.Free()
	if !slices.Equal(x.Shape(), y.Shape()) || !slices.EqualFunc(floats(t, x), floats(t, y), sameFloat) {
		t.Fatalf("%v became %v", floats(t, x), floats(t, y))
	}
}

func openForFuzzing(f *testing.F) *weft.Runtime {
	rt, _ := open(f, weft.WithMemoryLimit(16<<20), weft.WithLogger(slog.New(slog.DiscardHandler)))
	return rt
}

func FuzzNPY(f *testing.F) {
	rt := openForFuzzing(f)
	fortran := npyFile("{'descr': '>i2', 'fortran_order': True, 'shape': (2L, 3L), }\n", []byte("abcdefghijkl"))
	f.Add(fortran)
	f.Add(gzipped(f, fortran))
	f.Add(npyFile(npyHeader("'|b1'", "()"), []byte{7}))
	f.Add([]byte("\x93NUMPY\x03\x00\x0c\x00\x00\x00{'descr': [("))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyInput(t, rt, data, arrayio.NPY) })
}

func FuzzCSV(f *testing.F) {
	rt := openForFuzzing(f)
	choices := []arrayio.Option{
		arrayio.WithHeader(true), arrayio.WithHeader(false), arrayio.WithDecimal(','), arrayio.WithDelimiter(' '),
		arrayio.WithSkipRows(1), arrayio.WithMaxRows(2), arrayio.WithColumns("a", -1), arrayio.WithColumns(1, 0),
	}
	f.Add([]byte("Title\r\n\r\na;b;\r\nkg;m;\r\n1,5;\"1.234,5\";\r\n;NA;\r\n"), uint8(0))
	f.Add([]byte("\ufeff# a b\n1e-3 -inf\n```\n"), uint8(1<<6))
	f.Add([]byte("sep=|\n1|2|\"x\n\"\"y\"\n"), uint8(1<<7))
	f.Add([]byte("\xff\xfe1\x00\t\x002\x00"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, chosen uint8) {
		var opts options
		for i, o := range choices {
			if chosen>>i&1 != 0 {
				opts = append(opts, o)
			}
		}
		checkAnyInput(t, rt, data, arrayio.CSV, opts...)
	})
}

// checkAnyArchive is checkAnyInput for archives, which must also give the same
// arrays from a stream as from a file.
func checkAnyArchive(t *testing.T, rt *weft.Runtime, data []byte, f arrayio.Format) {
	read := func(r io.Reader) (arrays, error) {
		all, err := arrayio.ReadAll(t.Context(), rt, r, f, arrayio.WithFloat8(weft.Float16))
		if err != nil && (all != nil || !isRefusal(err)) {
			t.Fatalf("the error %q is of no kind, or comes with arrays", err)
		}
		for _, x := range all {
			t.Cleanup(x.Free)
		}
		return all, err
	}
	streamed, _ := read(bytes.NewBuffer(data))
	all, err := read(bytes.NewReader(data))
	if err != nil {
		return
	}
	wantSameAll(t, streamed, all)
	var again bytes.Buffer
	if err := arrayio.WriteAll(t.Context(), &again, arrayio.Safetensors, all); err != nil {
		wantError(t, err, weft.ErrArgument, "cannot be named")
		return
	}
	reread, err := read(&again)
	must(t, err)
	wantSameAll(t, reread, all)
}

func FuzzNPZ(f *testing.F) {
	rt := openForFuzzing(f)
	all := arrays{"a": random(rt, weft.Int16, 2, 3), "b": random(rt, weft.Bool)}
	f.Add(encodeAll(f, arrayio.NPZ, nil))
	f.Add(encodeAll(f, arrayio.NPZ, all))
	f.Add(encodeAll(f, arrayio.NPZ, all, arrayio.WithCompression()))
	// A checksum of 0 goes unchecked, which lets changes to the member through.
	f.Add(zipFile(f, npyFile(npyHeader("'>i2'", "(2,)"), []byte("1234")), func(h *zip.FileHeader) { h.CRC32 = 0 }, "a.npy"))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyArchive(t, rt, data, arrayio.NPZ) })
}

func FuzzSafetensors(f *testing.F) {
	rt := openForFuzzing(f)
	file := safetensorsFile(object(`"__metadata__":{"k":"v"}`, tensor("a", "BF16", "1,2", "1,5"), tensor("b", "BOOL", "", "0,1"), tensor("c", "F64", "0", "5,5")), "12345")
	f.Add(file)
	f.Add(gzipped(f, file))
	f.Add(safetensorsFile(object(tensor("q", "F8_E4M3", "2", "0,2")), "12"))
	f.Fuzz(func(t *testing.T, data []byte) { checkAnyArchive(t, rt, data, arrayio.Safetensors) })
}
