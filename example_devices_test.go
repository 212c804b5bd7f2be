package weft_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/weft/weft"
)

func ExampleRuntime_Device() {
	rt, err := weft.Open(weft.WithCPUDevices(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	d, _ := rt.Device("CPU:1")
	fmt.Println(d, d.Kind(), d.Supports(weft.Float64))
	_, err = rt.Device("tpu:0")
	fmt.Println(errors.Is(err, weft.ErrNotFound), errors.Unwrap(err))
	// Output:
	// cpu:1 cpu true
	// true there is no device "tpu:0": weft has no driver for TPUs; the devices are cpu:0, cpu:1
}

func ExampleArray_Transfer() {
	rt, err := weft.Open(weft.WithCPUDevices(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	d := rt.Devices()[1]
	uploads, err := d.NewQueue()
	if err != nil {
		log.Fatal(err)
	}

	// Each batch goes into the storage of the one before, on a queue of its own.
	slot := rt.On(d).Zeros(weft.Int32, 3)
	for i := range 2 {
		batch := rt.Arange(weft.Int32, 3*i, 3*i+3)
		slot = batch.Transfer(context.Background(), d, weft.TransferConfig{Queue: uploads, Into: slot.Donate()})
		fmt.Println(slot, slot.Device())
	}
	// Output:
	// [0 1 2] cpu:1
	// [3 4 5] cpu:1
}

func ExampleTransferMap() {
	rt, err := weft.Open(weft.WithCPUDevices(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	weights := map[string]*weft.Array{"w": rt.Eye(weft.Float32, 2), "b": rt.Ones(weft.Float32, 2)}
	moved := weft.TransferMap(weights, rt.Devices()[1])
	fmt.Println(weights["w"].Device(), moved["w"].Device())
	// Output: cpu:0 cpu:1
}

func ExampleArray_Donate() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	x := rt.Ones(weft.Float32, 2)
	y := x.Donate().Mul(3)
	fmt.Println(y, errors.Is(x.Err(), weft.ErrFreed))
	// Output: [3. 3.] true
}

func ExampleRuntime_PrintLiveArrays() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	kept := rt.Ones(weft.Float32, 512, 512).Mul(2)
	defer kept.Free()
	if err := rt.PrintLiveArrays(os.Stdout, nil, false); err != nil {
		log.Fatal(err)
	}
	// Output: cpu:0 float32 (512, 512) 1.0 MiB
}

func ExampleSupportFor() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	s, err := weft.SupportFor(rt, (*weft.Array).Tanh, weft.ArraySpec{DType: weft.Float64})
	fmt.Println(s.Devices, s.Lacks, err)
	// Output: [cpu:0] [] <nil>
}

func ExampleRuntime_Optimize() {
	rt := open()
	defer rt.Close()
	x := rt.Ones(weft.Float32, 101, 1009)

	// With a Path, the records would be kept for the next process.
	tuner, err := rt.Optimize(weft.TuneConfig{Key: "example", Budget: 50 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	defer tuner.Close()

	for _, axis := range []int{1, 1, 0} {
		fmt.Println(x.Sum(axis).Shape(), "searches so far:", tuner.Searches())
	}
	// Output:
	// [101] searches so far: 1
	// [101] searches so far: 1
	// [1009] searches so far: 2
}

func ExampleRuntime_SetAccelerators() {
	rt := open()
	defer rt.Close()
	x := rt.Ones(weft.Float32, 100, 1000)
	sum := weft.Compile(rt, func(in ...*weft.Array) []*weft.Array { return []*weft.Array{in[0].Sum(1)} })

	for _, list := range [][]weft.Accelerator{{weft.AccelerateContiguous}, {}} {
		if err := rt.SetAccelerators(weft.Accelerators{Routines: list}); err != nil {
			log.Fatal(err)
		}
		plan, err := sum.Explain(context.Background(), x)
		if err != nil {
			log.Fatal(err)
		}
		for line := range strings.Lines(plan) {
			if strings.Contains(line, "runs as") {
				fmt.Println(rt.Accelerators().Routines, strings.TrimSpace(line))
			}
		}
	}
	// Output:
	// [contiguous] runs as contiguous
	// [] runs as generic
}

// A later run, or another process, finds its records in the file.
func ExampleTuner_Save() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "tuning.json")

	for run := range 2 {
		rt := open()
		tuner, err := rt.Optimize(weft.TuneConfig{MaxTrials: 2})
		if err == nil && run > 0 {
			err = tuner.Load(path)
		}
		if err != nil {
			log.Fatal(err)
		}
		sum := weft.FromSlice(rt, make([]float32, 1<<16)).Sum()
		fmt.Println("searches:", tuner.Searches(), errors.Join(sum.Err(), tuner.Save(path), rt.Close()))
	}
	// Output:
	// searches: 1 <nil>
	// searches: 0 <nil>
}

func ExampleRuntime_Profile() {
	rt := open()
	defer rt.Close()
	dir, err := os.MkdirTemp("", "profile")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	profiler, err := rt.Profile(dir)
	if err != nil {
		log.Fatal(err)
	}
	norm := weft.JIT(rt, func(x *weft.Array) *weft.Array { return x.Mul(x).Sum().Sqrt() })
	for range 3 {
		norm(weft.FromSlice(rt, []float32{3, 4}))
	}
	if err := profiler.Close(); err != nil {
		log.Fatal(err)
	}

	files, _ := os.ReadDir(dir)
	for _, f := range files {
		fmt.Println(f.Name())
	}
	slowest := strings.Fields(strings.Split(profiler.Summary(), "\n")[1])
	fmt.Println(slowest[0], "ran", slowest[3], "times on", slowest[1])
	// Output:
	// profile.pb.gz
	// summary.txt
	// trace.json
	// multiply+sum+sqrt ran 3 times on cpu:0
}
