package lang_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/weft/weft"
	"github.com/weft/weft/lang"
)

func Example() {
	rt, err := weft.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer rt.Close()

	script, err := lang.Parse("centre.weft", `
		centre = mean(x, axis=0)
		centre, (x - centre) * scale`)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(script.Inputs(), script.Results())

	x := weft.FromSlice(rt, []float32{1, 10, 3, 30}, 2, 2)
	results, err := script.Compile(rt).Call(context.Background(), lang.Inputs{"x": x, "scale": 0.5})
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range results {
		fmt.Printf("%s\n%v\n", r.Name, r.Array)
	}
	// Output:
	// [x scale] [centre out0]
	// centre
	// [ 2. 20.]
	// out0
	// [[-0.5 -5. ]
	//  [ 0.5  5. ]]
}

func ExampleScript_Check() {
	script, err := lang.Parse("score.weft", "sum(wieght * x)")
	if err != nil {
		log.Fatal(err)
	}
	if mistake, ok := errors.AsType[*lang.Error](script.Check("x", "weight")); ok {
		fmt.Printf("%v\n%s\n", mistake, mistake.Excerpt())
	}
	// Output:
	// score.weft:1:5: unknown name "wieght"; did you mean "weight"?
	//     sum(wieght * x)
	//         ^
}

func ExampleParse_loop() {
	rt, _ := weft.Open()
	defer rt.Close()
	script, err := lang.Parse("collatz.weft", `
steps = 0
while n != 1:
    n = n // 2 if n % 2 == 0 else 3 * n + 1
    steps += 1
steps`)
	if err != nil {
		log.Fatal(err)
	}
	results, err := script.Compile(rt).Call(context.Background(), lang.Inputs{"n": 27})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Name, results[0].Array)
	// Output: steps 111
}
