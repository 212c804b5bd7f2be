package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"math/bits"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/onnx"
)

// digitsModel takes images of shape (batch, 1, 8, 8), and gives ten logits for each. train.py made it.
//
//go:embed digits.onnx
var digitsModel []byte

// model is a network with the work before and after it. It is safe for concurrent use.
type model struct {
	rt       *weft.Runtime
	classify *weft.Program
	features int // the pixels in an image
}

// answers has an element for each image.
type answers struct {
	Digits      []int64   `json:"digits"`
	Confidences []float32 `json:"confidences"`
}

func loadModel(ctx context.Context, rt *weft.Runtime, file []byte) (*model, error) {
	network, err := onnx.Read(ctx, rt, bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	inputs := network.Inputs()
	if len(inputs) != 1 || len(inputs[0].Shape) != 4 || inputs[0].Shape[2].Length < 1 || inputs[0].Shape[3].Length < 1 {
		return nil, errors.New("the model must take one batch of images, of a fixed size")
	}
	height, width := inputs[0].Shape[2].Length, inputs[0].Shape[3].Length

	// Apply makes the network's ops part of this function, so they are compiled with the steps around them.
	m := &model{rt: rt, features: height * width}
	m.classify = weft.Compile(rt, func(in ...*weft.Array) []*weft.Array {
		// The strongest pixel becomes 1, as in training, so a client may use any scale. A blank image stays blank.
		strongest := in[0].Abs().Max(1).ExpandDims(1)
		images := in[0].Div(strongest.Maximum(1e-30)).Reshape(-1, 1, height, width)

		logits := network.Apply(images)[0]

		return []*weft.Array{logits.ArgMax(1), logits.Softmax(1).Max(1)}
	}, weft.WithName("classify"))

	// A model that does not fit this code should stop the service now, not fail each request.
	if _, err := m.score(ctx, make([]float32, m.features)); err != nil {
		return nil, err
	}
	return m, nil
}

// score classifies each row. Values holds one or more rows, end to end.
func (m *model) score(ctx context.Context, values []float32) (answers, error) {
	// A program is compiled for each shape that it meets. Padding the batch to a
	// power of two keeps those to a few, whatever sizes the clients send.
	rows := len(values) / m.features
	padded := 1 << bits.Len(uint(rows-1))
	values = append(slices.Clip(values), make([]float32, (padded-rows)*m.features)...)

	// Freeing is optional, but gives the memory to the next request at once.
	x := weft.FromSlice(m.rt, values, padded, m.features)
	defer x.Free()
	out, err := m.classify.Call(ctx, x)
	if err != nil {
		return answers{}, err
	}
	defer out[0].Free()
	defer out[1].Free()

	digits, confidences := make([]int64, padded), make([]float32, padded)
	if err = weft.CopyTo(ctx, digits, out[0]); err == nil {
		err = weft.CopyTo(ctx, confidences, out[1])
	}
	return answers{digits[:rows], confidences[:rows]}, err
}
