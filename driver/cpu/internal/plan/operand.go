package plan

import (
	"slices"

	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/kernel"
)

// operand is a value that can be packed: computed ahead of a tile's loops, into
// a buffer from which they then load it.
//
// In a contraction it is all that one side gives to the term. For
// x @ ((float32(w) - zero) * scale), one operand is the load of x. The other is the
// scaled weight, whose prologue has three loads, a cast, a subtraction and a multiply.
// Any other load is an operand by itself, or with the cast that widens it.
type operand struct {
	// The embedded move is the largest load, whose strides decide the layout. Its varies is
	// widened to that of the value. For a generated operand it is an Index, and its load is 0.
	move
	value   kernel.Value
	element dtype.DType // the value's type

	// The rest of a prologue, which nothing else needs. It leaves the loops if the operand is packed.
	work  []work
	loads []move
}

// findOperands sets each load's operand. It returns, by value, the operand whose prologue it belongs to, if any.
func (c *costs) findOperands() (owners []*operand) {
	owners = make([]*operand, len(c.facts))
	var users [][]kernel.Value
	if c.product != nil {
		users = usersOf(c.k)
		for _, side := range c.product.Operands {
			for _, v := range side.Values {
				c.addPrologue(v, users, owners)
			}
		}
	}
	for i := range c.moves {
		m := &c.moves[i]
		switch m.operand = owners[m.load]; {
		case m.operand != nil && m.operand.load != m.load:
			m.operand.loads = append(m.operand.loads, *m)
		case m.operand == nil && !m.store && !m.gathered:
			if users == nil && m.size < 4 {
				users = usersOf(c.k)
			}
			v := c.widened(m.load, users)
			m.operand = &operand{move: *m, value: v, element: c.k.Body.At(v).Type}
		}
	}
	return owners
}

// usersOf returns, by value, the values that use it. A 0 stands for a store or a reduction.
func usersOf(k *kernel.Kernel) [][]kernel.Value {
	users := make([][]kernel.Value, len(k.Body)+1)
	for i := range k.Body {
		for _, v := range k.Body[i].Operands() {
			users[v] = append(users[v], kernel.Value(i+1))
		}
	}
	for _, r := range k.Reductions {
		for _, v := range r.Inputs {
			users[v] = append(users[v], 0)
		}
	}
	for _, s := range k.Stores {
		users[s.Value] = append(users[s.Value], 0)
	}
	return users
}

// widened returns the cast of a narrow load to 4 bytes, if that is its only use. Otherwise it returns the load.
func (c *costs) widened(load kernel.Value, users [][]kernel.Value) kernel.Value {
	if c.k.Body.At(load).Type.Size() >= 4 || len(users[load]) != 1 || users[load][0] == 0 {
		return load
	}
	if in := c.k.Body.At(users[load][0]); in.Op != kernel.Cast || in.Type.Size() != 4 {
		return load
	}
	return users[load][0]
}

// addPrologue makes v an operand with a prologue, if v is more than a load that may
// be widened, and if packing it would take a load or an Index along the depth out of the loops.
func (c *costs) addPrologue(v kernel.Value, users [][]kernel.Value, owners []*operand) {
	o := &operand{value: v, element: c.k.Body.At(v).Type}
	private := make([]bool, len(users)) // by value: nothing but v needs it
	private[v] = true
	for u := v - 1; u > 0; u-- {
		private[u] = len(users[u]) > 0 && !slices.ContainsFunc(users[u], func(user kernel.Value) bool { return !private[user] })
	}
	for _, m := range c.moves {
		if private[m.load] && m.varies&c.product.Depth != 0 && (o.Access == nil || c.points(m.varies) > c.points(o.varies)) {
			o.move = m
		}
	}
	for u := v; u > 0 && o.Access == nil; u-- {
		if in := c.k.Body.At(u); private[u] && in.Op == kernel.Index && c.facts[u].Varies&c.product.Depth != 0 {
			o.move = move{Access: &c.k.Accesses[in.Imm], index: int(in.Imm), size: o.element.Size()}
			c.generated = append(c.generated, o)
		}
	}
	if o.Access == nil || o.load == v || o.load != 0 && !o.gathered && c.widened(o.load, users) == v {
		return
	}
	o.varies = c.facts[v].Varies
	for u := range private {
		if private[u] {
			owners[u] = o
		}
	}
}

func (s *scheduler) hasPacks() bool { return len(s.packs) > 0 }

func (s *scheduler) packsPrologue() bool {
	return slices.ContainsFunc(s.packs, func(o *operand) bool { return len(o.work) > 0 })
}
