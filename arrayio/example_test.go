package arrayio_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
)

func Example() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "counts.npy.gz")
	err = arrayio.Save(ctx, path, weft.FromSlice(rt, []int32{1, 2, 3, 4, 5, 6}, 2, 3),
		arrayio.WithProgress(func(done, total int64) { fmt.Println(done, "of", total, "bytes") }))
	fmt.Println(err)

	x, err := arrayio.Load(ctx, rt, path)
	fmt.Println(x.DType(), x.Shape(), err)
	// Output:
	// 24 of 24 bytes
	// <nil>
	// int32 [2 3] <nil>
}

func ExampleRead() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	const sheet = "city;rain;sun\nOslo;76,3;1668\nPorto;125,4;2468\n"
	_, err = arrayio.Read(ctx, rt, strings.NewReader(sheet), arrayio.CSV)
	fmt.Println(err)

	x, _ := arrayio.Read(ctx, rt, strings.NewReader(sheet), arrayio.CSV, arrayio.WithColumns("sun", "rain"))
	fmt.Println(weft.ToSlice[float64](x))
	// Output:
	// line 2, column 1 ("city"): "Oslo" is not a number; correct it, or leave out index 0 with the columns option
	// [1668 76.3 2468 125.4] <nil>
}

func ExampleWrite() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := weft.FromSlice(rt, []float64{0.1, 2, 1e-9, -4.5}, 2, 2)
	if err := arrayio.Write(context.Background(), os.Stdout, arrayio.CSV, x, arrayio.WithDecimal(',')); err != nil {
		fmt.Println(err)
	}
	// Output:
	// 0,1;2
	// 1e-09;-4,5
}

func ExampleFormatOf() {
	fmt.Println(arrayio.FormatOf("digits.csv.gz"))
	// Output: csv <nil>
}

func ExampleSaveAll() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "model.npz")
	model := map[string]*weft.Array{"w": rt.Eye(weft.Float32, 2), "b": rt.Ones(weft.Float32, 2)}
	if err := arrayio.SaveAll(ctx, path, model, arrayio.WithCompression()); err != nil {
		log.Fatal(err)
	}

	loaded, err := arrayio.LoadAll(ctx, rt, path)
	fmt.Println(loaded["w"].Shape(), loaded["b"].Shape(), err)
	// Output: [2 2] [2] <nil>
}

func ExampleFile() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	var data bytes.Buffer
	model := map[string]*weft.Array{"w": rt.Zeros(weft.BFloat16, 64, 10), "b": weft.FromSlice(rt, []float32{1, 2})}
	err = arrayio.WriteAll(ctx, &data, arrayio.Safetensors, model, arrayio.WithMetadata(map[string]string{"epoch": "7"}))
	if err != nil {
		log.Fatal(err)
	}

	f, err := arrayio.OpenReader(ctx, bytes.NewReader(data.Bytes()), arrayio.Safetensors) // or Open, for a path
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	fmt.Println(f.Metadata())
	for _, m := range f.Members() {
		fmt.Println(m.Name, m.DType, m.Shape)
	}
	b, _ := f.Load(ctx, rt, "b") // w is not read
	fmt.Println(weft.ToSlice[float32](b))
	// Output:
	// map[epoch:7]
	// b float32 [2]
	// w bfloat16 [64 10]
	// [1 2] <nil>
}

func ExampleWithFloat8() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	const header = `{"w":{"dtype":"F8_E4M3","shape":[3],"data_offsets":[0,3]}}`
	file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"\x38\xb4\x7e"...)
	w, err := arrayio.Read(context.Background(), rt, bytes.NewReader(file), arrayio.Safetensors, arrayio.WithFloat8(weft.Float32))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weft.ToSlice[float32](w))
	// Output: [1 -0.75 448] <nil>
}

func ExampleOpen_shards() {
	ctx := context.Background()
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	index := filepath.Join(dir, "model.safetensors.index.json")
	err = errors.Join(
		arrayio.SaveAll(ctx, filepath.Join(dir, "1.safetensors"), map[string]*weft.Array{"w": rt.Eye(weft.Float32, 2)}),
		arrayio.SaveAll(ctx, filepath.Join(dir, "2.safetensors"), map[string]*weft.Array{"b": rt.Ones(weft.Float32, 2)}),
		os.WriteFile(index, []byte(`{"weight_map": {"w": "1.safetensors", "b": "2.safetensors"}}`), 0o666))
	if err != nil {
		log.Fatal(err)
	}

	f, err := arrayio.Open(ctx, index)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	for _, m := range f.Members() {
		fmt.Println(m.Name, m.Shape)
	}
	// Output:
	// w [2 2]
	// b [2]
}
