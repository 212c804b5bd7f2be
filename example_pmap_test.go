package weft_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weft/weft"
)

func ExamplePMap() {
	rt, err := weft.Open(weft.WithCPUDevices(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		log.Fatal(err)
	}

	step := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].Add(ax.Sum(in[1]))}
	})
	data := weft.FromSlice(rt, []int32{0, 1, 2, 3, 4, 5}, 2, 3)
	out, err := step.Call(context.Background(), data.Square(), group.Shard(data, 0).Donate())
	if err != nil {
		log.Fatal(err)
	}
	for _, shard := range out[0].Shards() {
		values, _ := weft.ToSlice[int32](shard)
		fmt.Println(shard.Device(), values)
	}
	// Output:
	// cpu:0 [3 6 11]
	// cpu:1 [12 21 32]
}

// Weights that are replicated ahead of time are not copied on each call.
func ExampleGroup_Replicate() {
	rt := open(weft.WithCPUDevices(2))
	defer rt.Close()
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		log.Fatal(err)
	}

	score := weft.PMap(group, func(_ weft.Axis, in ...*weft.Array) []*weft.Array {
		return []*weft.Array{in[0].MatMul(in[1])}
	}, weft.InAxes(weft.NoAxis, 0))
	weights := group.Replicate(weft.FromSlice(rt, []int32{1, 10}))
	out, err := score.Call(context.Background(), weights, weft.FromSlice(rt, []int32{1, 2, 3, 4}, 2, 2))
	fmt.Println(out, err)
	// Output: [[21 43]] <nil>
}

// The mask keeps the row of padding out of a mean over five rows on two devices.
func ExampleGroup_Batch() {
	rt, err := weft.Open(weft.WithCPUDevices(2))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		log.Fatal(err)
	}

	meanError := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		guess, x, mask := in[0], in[1], in[2]
		total := weft.Where(mask, x.Sub(guess).Abs(), 0).Sum()
		return []*weft.Array{ax.Sum(total).Div(ax.Sum(mask.Sum()))}
	}, weft.InAxes(weft.NoAxis, 0, 0), weft.OutAxes(weft.NoAxis))
	batches, mask := group.Batch(weft.FromSlice(rt, []float64{1, 2, 3, 4, 5}))
	out, err := meanError.Call(context.Background(), group.Replicate(rt.Scalar(weft.Float64, 3)), batches, mask)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(batches.Shape())
	fmt.Println(weft.Item[float64](out[0]))
	// Output:
	// [2 3]
	// 1.2 <nil>
}

func ExampleAxis_Permute() {
	rt, err := weft.Open(weft.WithCPUDevices(3))
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		log.Fatal(err)
	}

	shift := weft.PMap(group, func(ax weft.Axis, _ ...*weft.Array) []*weft.Array {
		return []*weft.Array{ax.Permute(ax.Index().Add(10), [2]int{0, 1}, [2]int{1, 2})}
	})
	out, err := shift.Call(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(weft.ToSlice[int32](out[0]))
	// Output: [0 10 11] <nil>
}

// The replicas' conditions differ, so a collective makes them one: the loop goes on while any holds.
func ExamplePMap_loop() {
	rt := open(weft.WithCPUDevices(2))
	defer rt.Close()
	group, err := rt.Group(rt.Devices()...)
	if err != nil {
		log.Fatal(err)
	}

	grow := weft.PMap(group, func(ax weft.Axis, in ...*weft.Array) []*weft.Array {
		return weft.While(func(x ...*weft.Array) *weft.Array {
			return ax.Max(x[0].Less(100))
		}, func(x ...*weft.Array) []*weft.Array {
			return []*weft.Array{x[0].Add(ax.Sum(x[0]))}
		}, in[0])
	})
	out, err := grow.Call(context.Background(), weft.FromSlice(rt, []int32{0, 10}))
	fmt.Println(out, err)
	// Output: [[130 140]] <nil>
}
