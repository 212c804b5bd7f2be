package exec

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weft/weft/hal"
	"github.com/weft/weft/internal/front/ops"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/graph"
	"github.com/weft/weft/internal/sys/cache"
)

// maxEager is how many one-op programs an engine keeps.
const maxEager = 2048

// Engine runs single operations, each as a program of its own.
type Engine struct {
	eager  *cache.Cache[*Portable]
	policy atomic.Pointer[Policy]
	Counts
}

// Counts are the totals of a runtime's work on programs. The layers above add their part.
type Counts struct {
	Traces, Compiles, Evictions atomic.Int64
	TraceTime, CompileTime      Stopwatch
}

// Stopwatch adds up stretches of time, from any number of goroutines.
type Stopwatch struct{ total atomic.Int64 }

// Stop adds the time since start.
func (s *Stopwatch) Stop(start time.Time) { s.total.Add(int64(time.Since(start))) }

// Total returns the sum so far.
func (s *Stopwatch) Total() time.Duration { return time.Duration(s.total.Load()) }

// NewEngine returns an engine that has compiled nothing yet.
func NewEngine() *Engine {
	e := new(Engine)
	e.eager = cache.New[*Portable](maxEager).CountEvictions(&e.Evictions)
	e.policy.Store(new(Policy))
	return e
}

// Close drops the engine's programs.
func (e *Engine) Close() { e.eager.Clear() }

// Prepare returns the program that runs op on d, and appends its parameters. There
// is a value for each operand that is not a scalar. Scalars are launch arguments,
// so their values never cost a compilation.
func (e *Engine) Prepare(
	ctx context.Context, d *hal.Device, op ops.Op, operands []ops.Operand, values []Value, params []uint64,
) (*Program, []uint64, error) {
	key := op.AppendKey(make([]byte, 0, 128))
	next := 0
	for _, o := range operands {
		if o.Weak {
			key, params = append(key, 0, byte(o.Type)), append(params, o.Bits)
			if o.Type.IsComplex() {
				params = append(params, o.Imag)
			}
		} else {
			key, next = append(key, values[next].Layout.Key...), next+1
		}
	}

	portable, ok := e.eager.Get(key)
	if !ok {
		var err error
		if portable, err = e.trace(ctx, string(key), op, slices.Clone(operands), slices.Clone(values)); err != nil {
			return nil, nil, err
		}
	}
	p, err := e.Program(ctx, portable, d)
	return p, params, err
}

func (e *Engine) trace(ctx context.Context, key string, op ops.Op, operands []ops.Operand, values []Value) (*Portable, error) {
	return e.eager.Load(ctx, key, func() (*Portable, error) {
		g, in := new(graph.Graph), make([]*graph.Node, len(operands))
		for i, o := range operands {
			switch part := dtype.RealOf(o.Type); {
			case !o.Weak:
				in[i] = g.Input(values[len(g.Inputs)].Layout)
			case o.Type.IsComplex():
				in[i] = g.Complex(g.Param(part), g.Param(part))
			default:
				in[i] = g.Param(o.Type)
			}
		}
		out, err := op.ApplyAll(g, in)
		if err != nil {
			return nil, err
		}
		return Trace{Body: graph.Body{Graph: g, Outputs: out}}.Portable(), nil
	})
}

// Densify returns a dense copy of v on its own device.
func (e *Engine) Densify(ctx context.Context, v Value) (Value, error) {
	return e.Apply(ctx, v.Buffer.Device(), ops.Copy, v)
}

// Apply runs op on d, for values that d can reach and that stay the caller's.
func (e *Engine) Apply(ctx context.Context, d *hal.Device, op ops.Op, values ...Value) (Value, error) {
	operands := slices.Grow(make([]ops.Operand, 0, 4), len(values))[:len(values)]
	p, _, err := e.Prepare(ctx, d, op, operands, values, nil)
	if err != nil {
		return Value{}, err
	}
	var result [1]Value
	err = p.Run(ctx, slices.Clip(values), nil, result[:])
	return result[0], err
}
