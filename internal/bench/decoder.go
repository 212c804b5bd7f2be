package bench

import (
	"math"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/nn"
)

// The decoder is the model of examples/decoder, taking one token at the position that the option filled gives.
// Its inputs have a first axis for the layers, but for the last three. Heads have axes of their own.
const (
	decoderKeys      = iota // (layers, shared heads, capacity, features)
	decoderValues           // likewise
	decoderGains            // (layers, 2, width), of the two norms
	decoderQuery            // (layers, shared heads, group, features, width)
	decoderKey              // (layers, shared heads, features, width)
	decoderValue            // likewise
	decoderMerge            // (layers, width, shared heads, group, features)
	decoderGate             // (layers, hidden, width)
	decoderUp               // likewise
	decoderDown             // (layers, width, hidden)
	decoderEmbedding        // (vocabulary, width)
	decoderGain             // (width)
	decoderOutput           // (vocabulary, width)

	decoderToken, decoderEpsilon = 3, 1e-5
)

// statefulCode compiles a function that hands some state from each call to the next, and returns the call to time.
type statefulCode func(rt *weft.Runtime, in []*weft.Array) (call func() []*weft.Array)

func decoder(c Case) formula {
	at := min(c.Options["filled"], c.Shapes[decoderKeys][2]-1)
	code := func(rt *weft.Runtime, in []*weft.Array) func() []*weft.Array {
		args := []*weft.Array{weft.FromSlice(rt, []int64{decoderToken}), rt.Scalar(weft.Int64, at)}
		for layer := range in[decoderKeys].Dim(0) {
			args = append(args, in[decoderKeys].Slice(weft.At(layer)).Copy(), in[decoderValues].Slice(weft.At(layer)).Copy())
		}
		step := weft.JIT(rt, func(args ...*weft.Array) []*weft.Array { return decode(in, args[0], args[1], args[2:]) })
		return func() []*weft.Array {
			for i, cache := range args[2:] {
				args[2+i] = cache.Donate()
			}
			results := step(args...)
			copy(args[2:], results[1:])
			return results[:1]
		}
	}
	return formula{statefulCode(code), func(in []tensor) expected {
		logits := plainDecode(in, at)
		return expected{shape: []int{len(logits)}, at: func(i int) float64 { return logits[i] }}
	}}
}

// decode returns the logits, and then the keys and the values of each layer.
func decode(weights []*weft.Array, token, at *weft.Array, caches []*weft.Array) []*weft.Array {
	features, width := caches[0].Dim(2), weights[decoderGain].Dim(0)
	norm := func(x, gain *weft.Array) *weft.Array { return nn.RMSNorm(x, gain, nn.NormConfig{Eps: decoderEpsilon}) }
	rotate := func(x *weft.Array) *weft.Array { return nn.Rotary(x, at, nn.RotaryConfig{Features: features &^ 1}) }
	x, results := nn.Embedding(token, weights[decoderEmbedding], nn.EmbeddingConfig{}), []*weft.Array{nil}
	for layer := range len(caches) / 2 {
		weight := func(i int) *weft.Array { return weights[i].Slice(weft.At(layer)) }
		h := norm(x, weight(decoderGains).Slice(weft.At(0)))
		heads := func(i int) *weft.Array {
			return nn.Linear(h, weight(i).Reshape(-1, width), nil).Reshape(-1, 1, features)
		}
		keys := caches[2*layer].SetAt(rotate(heads(decoderKey)), weft.All(), weft.RangeAt(at, 1))
		values := caches[2*layer+1].SetAt(heads(decoderValue), weft.All(), weft.RangeAt(at, 1))
		seen := nn.ScaledDotProductAttention(rotate(heads(decoderQuery)), keys, values, nn.AttentionConfig{Length: at.Add(1)})
		x, results = x.Add(nn.Linear(seen.Reshape(1, -1), weight(decoderMerge).Reshape(width, -1), nil)), append(results, keys, values)

		h = norm(x, weight(decoderGains).Slice(weft.At(1)))
		x = x.Add(nn.Linear(nn.SiLU(nn.Linear(h, weight(decoderGate), nil)).Mul(nn.Linear(h, weight(decoderUp), nil)), weight(decoderDown), nil))
	}
	results[0] = nn.Linear(norm(x, weights[decoderGain]), weights[decoderOutput], nil).Reshape(-1)
	return results
}

// plainDecode returns the logits.
func plainDecode(in []tensor, at int) []float64 {
	features, width := in[decoderKeys].shape[3], in[decoderGain].shape[0]
	x := slices.Clone(in[decoderEmbedding].lane(1, decoderToken))
	add := func(y []float64) {
		for i := range x {
			x[i] += y[i]
		}
	}
	for layer := range in[decoderKeys].shape[0] {
		weight := func(i int) []float64 { return in[i].data[layer*size(in[i].shape[1:]):][:size(in[i].shape[1:])] }
		h := plainRMSNorm(x, weight(decoderGains))
		q, k, v := plainLinear(h, weight(decoderQuery)), plainLinear(h, weight(decoderKey)), plainLinear(h, weight(decoderValue))
		plainRotary(q, features, at)
		plainRotary(k, features, at)
		var seen []float64
		for head := range len(q) / features {
			shared := head / (len(q) / len(k))
			past := func(cache int, latest []float64) []float64 {
				return slices.Concat(weight(cache)[shared*size(in[cache].shape[2:]):][:at*features], latest[shared*features:][:features])
			}
			scores := plainLinear(q[head*features:][:features], past(decoderKeys, k))
			for i := range scores {
				scores[i] /= math.Sqrt(float64(features))
			}
			plainSoftmax(scores, nil)
			seen = append(seen, plainLinear(scores, tensor{[]int{at + 1, features}, past(decoderValues, v)}.transposed().data)...)
		}
		add(plainLinear(seen, weight(decoderMerge)))

		h = plainRMSNorm(x, weight(decoderGains)[width:])
		gated := plainLinear(h, weight(decoderUp))
		for i, gate := range plainLinear(h, weight(decoderGate)) {
			gated[i] *= gate / (1 + math.Exp(-gate))
		}
		add(plainLinear(gated, weight(decoderDown)))
	}
	return plainLinear(plainRMSNorm(x, in[decoderGain].data), in[decoderOutput].data)
}

// plainLinear multiplies each row of a matrix by x.
func plainLinear(x, matrix []float64) (y []float64) {
	for row := range slices.Chunk(matrix, len(x)) {
		sum := 0.0
		for i, w := range row {
			sum += w * x[i]
		}
		y = append(y, sum)
	}
	return y
}

func plainRMSNorm(x, gain []float64) []float64 {
	y, rms := make([]float64, len(x)), math.Sqrt(plainLinear(x, x)[0]/float64(len(x))+decoderEpsilon)
	for i := range x {
		y[i] = x[i] / rms * gain[i]
	}
	return y
}

// plainRotary turns each head of x in place.
func plainRotary(x []float64, features, at int) {
	pairs := features / 2
	for head := range slices.Chunk(x, features) {
		for i := range pairs {
			sin, cos := math.Sincos(float64(at) * math.Pow(10_000, -float64(i)/float64(pairs)))
			head[i], head[pairs+i] = head[i]*cos-head[pairs+i]*sin, head[pairs+i]*cos+head[i]*sin
		}
	}
}
