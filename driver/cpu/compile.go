package cpu

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/weft/weft/driver/cpu/internal/lower"
	"github.com/weft/weft/driver/cpu/internal/plan"
	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/ir/kernel"
	"github.com/weft/weft/internal/sys/cache"
	"github.com/weft/weft/internal/sys/sysinfo"
)

// executables shares machine code among all the programs and devices of a process.
var executables = cache.New[*tunable](2048).WeighBy((*tunable).weight)

// executable is a kernel's plan with the code for its routines.
type executable struct {
	backend   *vec.Backend
	stages    []plan.Stage
	routines  []vec.Routine
	workspace int64
	locals    int
	spills    int
	length    int // of its routines, in vector instructions

	// Streamed lists the arguments whose stores bypass the caches. Unstreamed compiles
	// the kernel without such stores, for a launch that mayStream refuses.
	streamed   []int
	unstreamed func() (*executable, error)

	// fallback is set if the executable is only the quick form of a kernel.
	fallback *fallback
}

// weight is how many ordinary kernels e counts as in a cache. A full cache then has at most about 16 MB of code.
func (e *executable) weight() int { return 1 + e.length/1024 }

// generator is the version of what plan.Options mean. Raising it invalidates all tuning records.
const generator = 2

// tunable is an executable with the choices that made it.
type tunable struct {
	*executable
	implementation string
	options        plan.Options
	// space works out again what they were chosen from. Keeping that would take more memory than the code.
	space func() *plan.Space
}

func compile(k *kernel.Kernel, b *vec.Backend, r driver.Request) (*tunable, error) {
	key := b.Key() + k.Key()
	if r.Accelerators != nil || r.Params != nil {
		key += fmt.Sprint(r.Accelerators == nil, r)
	}
	return executables.Load(context.Background(), key, func() (*tunable, error) { return generate(k, b, r) })
}

func machine(b *vec.Backend) plan.Machine {
	l2, l3 := sysinfo.Caches()
	return plan.Machine{Target: &b.Target, L2: l2, L3: l3, Cores: sysinfo.Workers()}
}

// newSpace is for the form of k that a launch tries first.
func newSpace(k *kernel.Kernel, b *vec.Backend, accelerators []string) *plan.Space {
	return plan.NewSpace(cmp.Or(k.Quick, k), machine(b), accelerators)
}

func generate(k *kernel.Kernel, b *vec.Backend, r driver.Request) (_ *tunable, err error) {
	t := &tunable{space: func() *plan.Space { return newSpace(k, b, r.Accelerators) }}
	space := t.space()
	if t.implementation, t.options = space.Implementation, space.Default; r.Params != nil {
		if t.options, err = space.Parse(r.Params); err != nil {
			return nil, err
		}
	}
	if t.executable, err = build(cmp.Or(k.Quick, k), b, space, t.options); err == nil && k.Quick != nil {
		t.fallback = newFallback(k, b)
	}
	return t, err
}

func (t *tunable) Choice() (string, driver.Params) { return t.implementation, t.options.Params() }

// Alternatives leaves out the options that lead to a schedule already listed.
func (t *tunable) Alternatives() (all []driver.Params) {
	space := t.space()
	seen := map[string]bool{fmt.Sprint(space.Schedule(t.options)): true}
	for _, o := range space.Near(t.options, sysinfo.Workers()) {
		s, params := fmt.Sprint(space.Schedule(o)), o.Params()
		if _, err := space.Parse(params); err == nil && !seen[s] {
			seen[s], all = true, append(all, params)
		}
	}
	return all
}

// load generates the code of a plan's routines.
func load(p *plan.Plan, b *vec.Backend) (*executable, error) {
	programs := make([]*vec.Program, len(p.Routines))
	for i, n := range p.Routines {
		programs[i] = lower.Program(n, &b.Target)
	}
	routines, err := b.Load(programs)
	if err != nil {
		return nil, err
	}
	e := &executable{backend: b, stages: p.Stages, routines: routines, workspace: p.Workspace, locals: int(p.Locals)}
	for i, r := range routines {
		e.spills, e.length = max(e.spills, r.Spills()), e.length+len(programs[i].Code)
	}
	return e, nil
}

func build(k *kernel.Kernel, b *vec.Backend, space *plan.Space, o plan.Options) (*executable, error) {
	p := space.Plan(o)
	e, err := load(p, b)
	if err == nil && p.Streams() {
		for _, s := range k.Stores {
			e.streamed = append(e.streamed, k.Accesses[s.Access].Buffer)
		}
		o.Stream = 0
		e.unstreamed = sync.OnceValues(func() (*executable, error) { return build(k, b, space, o) })
	}
	return e, err
}

func (e *executable) Workspace() int64 { return e.workspace }
