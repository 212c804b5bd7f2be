package lower

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/weft/weft/driver/cpu/internal/vec"
	"github.com/weft/weft/internal/ir/dtype"
)

// builder assembles a program. It emits a pure instruction once, and outside
// every loop that does not change its operands.
type builder struct {
	target *vec.Target
	widest int // the most lanes that any value has

	p         *vec.Program
	root, top *scope
	*tables
}

// scope is the body of a loop, or of the program.
type scope struct {
	parent    *scope
	id        int32 // tells a root from every other
	depth     int
	dim, step int
	count     int
	code      []vec.Instr
	pointers  map[*stream]vec.Reg
	advances  []vec.Instr // they end each trip
	counter   vec.Reg     // made when it is first needed
}

type register struct {
	scope    *scope // the innermost on which its value depends
	changing bool   // it is an accumulator that is not finished
}

// tables is what a builder needs only while it works. It is reused, to spare the collector.
type tables struct {
	regs     []register
	classes  []vec.Class
	emitted  instrSet
	arena    []vec.Reg // see [builder.room]
	interned map[string]int
	scalars  map[dtype.Scalar]value
	spare    [][]vec.Instr // for the code of loops
}

var spareTables = sync.Pool{New: func() any {
	return &tables{interned: make(map[string]int), scalars: make(map[dtype.Scalar]value)}
}}

func (b *builder) init(t *vec.Target, widest int) {
	b.target, b.widest, b.tables = t, widest, spareTables.Get().(*tables)
	b.root = b.newScope()
	b.top, b.p, b.regs, b.classes = b.root, new(vec.Program), append(b.regs, register{}), append(b.classes, 0)
	b.emitted.reset()
}

func (b *builder) newScope() *scope {
	s := new(scope)
	if last := len(b.spare) - 1; last >= 0 {
		s.code, b.spare = b.spare[last][:0], b.spare[:last]
	}
	return s
}

func (b *builder) finish() *vec.Program {
	b.p.Code, b.p.Classes = b.root.code, slices.Clone(b.classes)
	b.p.Tidy()
	b.p.Code = slices.Clone(b.p.Code)
	clear(b.regs)
	clear(b.interned)
	clear(b.scalars)
	b.regs, b.classes, b.arena, b.spare = b.regs[:0], b.classes[:0], b.arena[:0], append(b.spare, b.root.code)
	spareTables.Put(b.tables)
	return b.p
}

// room returns space for the registers of one value.
func (b *builder) room(n int) []vec.Reg {
	if len(b.arena)+n > cap(b.arena) { // earlier values keep the old space
		b.arena = make([]vec.Reg, 0, max(2*cap(b.arena), n, 256))
	}
	start := len(b.arena)
	b.arena = b.arena[:start+n]
	return b.arena[start : start+n : start+n]
}

func (b *builder) newReg(c vec.Class, s *scope) vec.Reg {
	b.classes, b.regs = append(b.classes, c), append(b.regs, register{scope: s})
	return vec.Reg(len(b.regs) - 1)
}

// effect emits in at the current position. It is neither hoisted nor shared.
func (b *builder) effect(in vec.Instr) { b.top.code = append(b.top.code, in) }

// ordered is effect for an instruction that has a result.
func (b *builder) ordered(c vec.Class, in vec.Instr) vec.Reg {
	in.Dst = b.newReg(c, b.top)
	b.effect(in)
	return in.Dst
}

// pure returns the register that has the result of in. It reuses an equal
// instruction, or else emits in within the outermost loop that has all its operands.
func (b *builder) pure(c vec.Class, in vec.Instr) vec.Reg {
	s := b.root
	for _, r := range in.Operands() {
		if b.regs[r].changing {
			return b.ordered(c, in)
		}
		if b.regs[r].scope.depth > s.depth {
			s = b.regs[r].scope
		}
	}
	in.Dst = vec.Reg(len(b.regs))
	r := b.emitted.add(&in, b.root.id)
	if r == in.Dst {
		b.newReg(c, s)
		s.code = append(s.code, in) // before any loop that is still open
	}
	return r
}

// loop runs body count times, each step further along dimension d.
func (b *builder) loop(d, count, step int, body func()) {
	outer := b.top
	s := b.newScope()
	s.parent, s.depth, s.dim, s.step, s.count = outer, outer.depth+1, d, step, count
	b.top = s
	body()
	b.top = outer

	counter := b.counter(s)
	b.effect(vec.Instr{Op: vec.Loop, Dst: counter, Imm: int64(count)})
	outer.code = append(append(outer.code, s.code...), s.advances...)
	b.spare, s.code = append(b.spare, s.code), nil
	b.effect(vec.Instr{Op: vec.End, Args: [3]vec.Reg{counter}})
}

// counter returns the register that counts down the trips of a loop.
func (b *builder) counter(loop *scope) vec.Reg {
	if loop.counter == 0 {
		loop.counter = b.newReg(vec.Scalar, loop.parent)
	}
	return loop.counter
}

// follow returns a pointer that begins at start, and moves on by some bytes with each trip of a loop.
func (b *builder) follow(loop *scope, start vec.Reg, bytes int64) vec.Reg {
	r := b.newReg(vec.Scalar, loop)
	loop.parent.code = append(loop.parent.code, vec.Instr{Op: vec.Offset, Dst: r, Args: [3]vec.Reg{start}})
	loop.advances = append(loop.advances, vec.Instr{Op: vec.Offset, Dst: r, Args: [3]vec.Reg{r}, Imm: bytes})
	return r
}

// looping reports whether a loop over dimension d is open.
func (b *builder) looping(d int) bool {
	s := b.top
	for s != b.root && s.dim != d {
		s = s.parent
	}
	return s != b.root
}

// constant returns the register whose lane i, of size bytes, is lane(i).
func (b *builder) constant(size int, lane func(i int) uint64) vec.Reg {
	key := append(make([]byte, 0, 80), 'c')
	for i := range b.target.Lanes(size) {
		key = binary.LittleEndian.AppendUint64(key, lane(i))[:1+(i+1)*size]
	}
	i := intern(b, key, &b.p.Consts, func() string { return string(key[1:]) })
	return b.pure(vec.Vector, vec.Instr{Op: vec.Const, Imm: int64(i)})
}

// intern returns the position of an item in a table of the program, adding it if its key is new. The key's first byte names the table.
func intern[T any](b *builder, key []byte, items *[]T, item func() T) int {
	i, ok := b.interned[string(key)]
	if !ok {
		i, *items = len(*items), append(*items, item())
		b.interned[string(key)] = i
	}
	return i
}
