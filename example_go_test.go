package weft_test

import (
	"context"
	"encoding/json"
	"expvar"
	"fmt"
	"image"
	"image/color"
	"log"
	"log/slog"
	"os"

	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"

	"github.com/weft/weft"
)

func ExampleBorrow() {
	rt := open()
	defer rt.Close()

	data := []float32{1, 2, 3, 4}
	for range 2 {
		sum, err := weft.Item[float32](weft.Borrow(rt, data).Sum())
		fmt.Println(sum, err)
		data[0] += 10 // the sum has been read, and the array is not used again
	}
	// Output:
	// 10 <nil>
	// 20 <nil>
}

// A gonum matrix, or part of one, becomes an array without a copy.
func ExampleBorrowStrided_gonum() {
	rt := open()
	defer rt.Close()

	whole := mat.NewDense(3, 3, []float64{1, 2, 3, 4, 5, 6, 7, 8, 9})
	m := whole.Slice(1, 3, 1, 3).(*mat.Dense).RawMatrix()
	fmt.Println(weft.BorrowStrided(rt, m.Data, []int{m.Rows, m.Cols}, []int{m.Stride, 1}))
	// Output:
	// [[5. 6.]
	//  [8. 9.]]
}

func ExampleBorrowStrided_image() {
	rt := open()
	defer rt.Close()

	whole := image.NewRGBA(image.Rect(0, 0, 640, 480))
	whole.Set(11, 20, color.RGBA{R: 200, G: 100, A: 255})
	part := whole.SubImage(image.Rect(10, 20, 14, 22)).(*image.RGBA)
	pixels := weft.BorrowStrided(rt, part.Pix, []int{part.Rect.Dy(), part.Rect.Dx(), 4}, []int{part.Stride, 4, 1})
	fmt.Println(pixels.Shape(), pixels.Max(0, 1))
	// Output: [2 4 4] [200 100   0 255]
}

// gonum reads an array without a copy.
func ExampleView_gonum() {
	rt := open()
	defer rt.Close()

	x := weft.FromNested(rt, [][]float64{{2, 1}, {1, 2}})
	err := weft.View(context.Background(), x, func(data []float64) error {
		fmt.Printf("%.1f\n", mat.Det(mat.NewDense(x.Dim(0), x.Dim(1), data)))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: 3.0
}

func ExampleViewStrided_gonum() {
	rt := open()
	defer rt.Close()

	x := rt.Arange(weft.Float64, 12).Reshape(3, 4).Slice(weft.From(1), weft.Range(1, 3))
	err := weft.ViewStrided(context.Background(), x, func(data []float64, strides []int) error {
		var m mat.Dense // which needs strides[1] to be 1, as it is unless x is transposed or stepped
		m.SetRawMatrix(blas64.General{Rows: x.Dim(0), Cols: x.Dim(1), Stride: strides[0], Data: data})
		fmt.Println(strides, mat.Trace(&m))
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: [4 1] 15
}

// A compiled function reads one gonum matrix and writes another, and neither is copied.
func ExampleProgram_CallInto() {
	rt := open()
	defer rt.Close()

	gram := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Transpose().MatMul(in[0])}
	})
	a, out := mat.NewDense(3, 2, []float64{1, 2, 3, 4, 5, 6}), mat.NewDense(2, 2, nil)
	err := gram.CallInto(context.Background(), []any{out.RawMatrix().Data}, weft.Borrow(rt, a.RawMatrix().Data, 3, 2))
	fmt.Println(out.RawRowView(0), out.RawRowView(1), err)
	// Output: [35 44] [44 56] <nil>
}

func ExampleFromNested() {
	rt := open()
	defer rt.Close()

	x := weft.FromNested(rt, [][]int32{{1, 2, 3}, {4, 5, 6}})
	fmt.Println(weft.ToNested[[][2]int32](x.Transpose()))
	// Output: [[1 4] [2 5] [3 6]] <nil>
}

func ExampleFromImage() {
	rt := open()
	defer rt.Close()

	photo := image.NewGray(image.Rect(0, 0, 4, 3))
	photo.SetGray(0, 0, color.Gray{Y: 51})
	x := weft.FromImage(rt, photo, weft.Float32, 3)
	fmt.Println(x.Shape(), x.Max())

	negative, err := weft.ToImage(weft.Sub(1, x))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(negative.Bounds(), negative.At(0, 0))
	// Output:
	// [3 4 3] 0.2
	// (0,0)-(4,3) {204 204 204 255}
}

func ExampleKeepDims() {
	rt := open()
	defer rt.Close()

	x := weft.FromNested(rt, [][]float32{{1, 3}, {10, 30}})
	fmt.Println(x.Sub(x.Mean(-1, weft.KeepDims)))
	// Output:
	// [[ -1.   1.]
	//  [-10.  10.]]
}

func ExampleArray_Format() {
	rt := open()
	defer rt.Close()

	x := weft.FromNested(rt, [][]float32{{1.0 / 3, -20}, {0.5, 100}})
	fmt.Printf("%.2f\n%.1e %#x\n", x, x.Sum(), rt.Arange(weft.Uint8, 14, 17))
	// Output:
	// [[  0.33 -20.00]
	//  [  0.50 100.00]]
	// 8.1e+01 [ 0xe  0xf 0x10]
}

func ExampleArray_LogValue() {
	rt := open()
	defer rt.Close()

	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}}))
	w := rt.Ones(weft.Float32, 100, 10)
	logger.Info("step", "w", w)
	logger.Info("step", "loss", w.Mean())
	// Output:
	// level=INFO msg=step w.dtype=float32 w.shape="[100 10]" w.device=cpu:0
	// level=INFO msg=step loss.dtype=float32 loss.shape=[] loss.device=cpu:0 loss.values=1.0
}

func ExampleArray_UnmarshalJSON() {
	rt := open()
	defer rt.Close()

	var request struct{ Rows *weft.Array }
	if err := json.Unmarshal([]byte(`{"rows": [[1, 2], [3, 4.5]]}`), &request); err != nil {
		log.Fatal(err)
	}
	rows := rt.Import(request.Rows).AsType(weft.Float32)
	reply, err := json.Marshal(map[string]*weft.Array{"sums": rows.Sum(1)})
	fmt.Println(string(reply), err)
	// Output: {"sums":{"dtype":"float32","shape":[2],"data":[3.0,7.5]}} <nil>
}

// The figures appear at /debug/vars on the default HTTP server.
func ExampleRuntime_Stats_expvar() {
	rt := open()
	defer rt.Close()
	expvar.Publish("weft", expvar.Func(func() any { return rt.Stats() }))

	double := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Add(x) })
	for _, n := range []int{3, 3, 4} {
		double(weft.FromSlice(rt, make([]float32, n)))
	}

	var seen weft.Stats
	if err := json.Unmarshal([]byte(expvar.Get("weft").String()), &seen); err != nil {
		log.Fatal(err)
	}
	fmt.Println(seen.Traces, seen.Compiles, seen.Devices["cpu:0"].Launches)
	// Output: 2 2 3
}
