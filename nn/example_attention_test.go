package nn_test

import (
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

func ExampleScaledDotProductAttention() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	// All scores are equal here, so each query averages the values that it sees.
	keys := rt.Ones(weft.Float32, 4, 8)
	values := weft.FromSlice(rt, []float32{2, 4, 6, 8}, 4, 1)
	fmt.Println(nn.ScaledDotProductAttention(keys, keys, values, nn.AttentionConfig{Causal: true}).Reshape(-1))

	// One query against a cache, of which two positions are filled.
	query, filled := rt.Ones(weft.Float32, 1, 8), rt.Full(weft.Int32, 2)
	fmt.Println(nn.ScaledDotProductAttention(query, keys, values, nn.AttentionConfig{Length: filled}))
	// Output:
	// [2. 3. 4. 5.]
	// [[3.]]
}
