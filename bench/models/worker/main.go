// Worker is weft's side of bench/run models. Each line of its input is a list of steps, in JSON. It takes them
// in order, and answers with a line that has what they found, and how many seconds they took together.
//
//	read PATHS      reads an archive of inputs for each call: a feed
//	load PATH       loads the model
//	run             calls it once on each feed
//	repeat SECONDS  calls it on the first feed again and again, and gives the median time
//	generate COUNT  takes the first feed for a prompt, and gives a language model's greedy tokens
//	save FEED PATH  writes the results for one feed
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/onnx"
)

type step struct {
	Do, Path    string
	Paths       []string
	Seconds     float64
	Count, Feed int
}

type answer struct {
	Seconds float64 `json:"seconds"`
	Median  float64 `json:"median,omitempty"`
	Tokens  []int64 `json:"tokens,omitempty"`
	Failed  string  `json:"failed,omitempty"`
}

type arrays = map[string]*weft.Array

type worker struct {
	ctx   context.Context
	rt    *weft.Runtime
	model *onnx.Model
	feeds []arrays
}

func main() {
	rt, err := weft.Open()
	if err == nil {
		w := worker{ctx: context.Background(), rt: rt}
		err = w.serve(json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout))
	}
	if !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func (w *worker) serve(requests *json.Decoder, answers *json.Encoder) error {
	for {
		var steps []step
		if err := requests.Decode(&steps); err != nil {
			return err
		}
		var a answer
		began := time.Now()
		for _, s := range steps {
			if err := w.take(s, &a); err != nil {
				a.Failed = err.Error()
				break
			}
		}
		a.Seconds = time.Since(began).Seconds()
		if err := answers.Encode(a); err != nil {
			return err
		}
	}
}

func (w *worker) take(s step, a *answer) (err error) {
	switch s.Do {
	case "read":
		w.feeds = make([]arrays, len(s.Paths))
		for i := 0; i < len(s.Paths) && err == nil; i++ {
			w.feeds[i], err = arrayio.LoadAll(w.ctx, w.rt, s.Paths[i])
		}
	case "load":
		w.model, err = onnx.Load(w.ctx, w.rt, s.Path)
	case "run":
		for i := 0; i < len(w.feeds) && err == nil; i++ {
			err = w.call(w.feeds[i])
		}
	case "repeat":
		a.Median, err = w.repeat(s.Seconds)
	case "generate":
		a.Tokens, err = w.generate(s.Count)
	case "save":
		var out arrays
		if out, err = w.model.Call(w.ctx, w.feeds[s.Feed]); err == nil {
			err = arrayio.SaveAll(w.ctx, s.Path, out)
		}
	default:
		err = fmt.Errorf("there is no step %q", s.Do)
	}
	return err
}

// call waits for the results, and frees them.
func (w *worker) call(feed arrays) error {
	out, err := w.model.Call(w.ctx, feed)
	for _, x := range out {
		err = errors.Join(err, x.Wait(w.ctx))
		x.Free()
	}
	return err
}

// repeat returns the median of the calls' times.
func (w *worker) repeat(seconds float64) (float64, error) {
	const minCalls = 3
	var times []float64
	for start := time.Now(); time.Since(start).Seconds() < seconds || len(times) < minCalls; {
		began := time.Now()
		if err := w.call(w.feeds[0]); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began).Seconds())
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2, nil
}
