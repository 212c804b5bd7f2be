// Decoder generates tokens with a small transformer, whose cache of keys and values is
// updated in place. Its weights are random, so the tokens mean nothing.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/tree"
)

// options are the command's flags.
type options struct {
	config
	dtype            string
	tokens, capacity int
}

var prompt = []int64{1, 2, 3, 4, 5}

func main() {
	var o options
	flag.IntVar(&o.vocabulary, "vocabulary", 2048, "the number of different tokens")
	flag.IntVar(&o.width, "width", 256, "the length of a token's vector")
	flag.IntVar(&o.hidden, "hidden", 704, "the width of each MLP")
	flag.IntVar(&o.layers, "layers", 4, "the number of layers")
	flag.IntVar(&o.heads, "heads", 8, "the heads of the queries")
	flag.IntVar(&o.sharedHeads, "shared-heads", 2, "the heads of the keys and values")
	flag.StringVar(&o.dtype, "dtype", "float32", "the type of the weights and the cache")
	flag.IntVar(&o.tokens, "tokens", 200, "how many tokens to generate")
	flag.IntVar(&o.capacity, "capacity", 4096, "the positions that the cache has room for")
	flag.Parse()
	if err := run(os.Stdout, o); err != nil {
		log.Fatal(err)
	}
}

func (o options) check() error {
	switch {
	case min(o.width, o.hidden, o.layers, o.heads, o.sharedHeads) < 1 || o.vocabulary <= len(prompt) || o.tokens < 3:
		return fmt.Errorf("sizes must be positive, with a vocabulary of over %d and at least 3 tokens", len(prompt))
	case o.width%(2*o.heads) != 0 || o.heads%o.sharedHeads != 0:
		return errors.New("the width must be a multiple of twice the heads, and those of the shared heads")
	case len(prompt)+o.tokens-1 > o.capacity:
		return fmt.Errorf("%d tokens need a capacity of %d", o.tokens, len(prompt)+o.tokens-1)
	}
	return nil
}

func run(w io.Writer, o options) error {
	t, err := weft.ParseDType(o.dtype)
	if err := errors.Join(err, o.check()); err != nil {
		return err
	}
	rt, err := weft.Open(weft.WithDefaultDevice("cpu"))
	if err != nil {
		return err
	}
	defer rt.Close()
	m := newModel(rt, o.config, t)
	generate, s := m.generator(rt), m.newState(rt, prompt, o.capacity)

	const traces = 2 // one for the prompt, and one for all the single tokens
	var began time.Time
	tokens := make([]int64, o.tokens)
	for i := range tokens {
		if i == traces {
			began = time.Now()
		}
		if tokens[i], err = generate(&s); err != nil {
			return err
		}
		if i == 0 {
			tree.Free(m) // the function has packed the weights, and keeps what it needs of them
		}
	}
	each := time.Since(began) / time.Duration(o.tokens-traces)
	_, err = fmt.Fprintf(w, "%v …\n%v for each token\n", tokens[:min(len(tokens), 8)], each.Round(time.Microsecond))
	return err
}
