package main

import (
	"fmt"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func main() {
	rt, _ := weft.Open(weft.WithDefaultDevice("cpu"))
	x := rt.Ones(weft.Float32, 2, 512, 64)
	f := weft.JIT(rt, func(x *weft.Array) *weft.Array {
		return weft.Grad(func(in ...*weft.Array) []*weft.Array { x := in[0]
			return []*weft.Array{nn.Attention(x, x.Add(1), x.Add(2), nn.AttentionConfig{Causal: true}).Mul(x).Sum()}
		}, weft.GradConfig{})(x)[0]
	})
	fmt.Println(f(x).Err())
}
