package lang

// statement assigns a value to each of its targets, or is a loop, or else is the result.
type statement struct {
	targets []expr // names, subscripts of names, and displays of targets
	value   expr
	merge   *link // the operator of x[i] += value
	loop    *loop

	// The names that it reads and assigns. For a loop, these are only those of its first line.
	reads  []string
	writes []*variable
}

func (s statement) isResult() bool { return s.targets == nil && s.loop == nil }

// loop is a while with its condition, or a for with its target and either bounds or items.
type loop struct {
	pos
	keyword   string
	line      int
	condition expr
	target    expr
	bounds    []expr // the arguments of range
	items     expr
	body      []statement

	assigned map[string]pos  // where each name is last assigned
	exposed  map[string]bool // the names that a step may read before it assigns them
	results  []string        // those that it assigns and that may be read after it, sorted
	carried  []string        // those, and the ones that it assigns and a later step may read, sorted
}

// expr is one of the types below. Its position is where a mistake in it is shown.
type expr interface{ position() pos }

type (
	literal struct {
		pos
		value value
	}

	variable struct {
		pos
		name string
	}

	// display is a tuple or a list.
	display struct {
		pos
		items  []expr
		isList bool
	}

	// call is also a method, or an attribute such as x.T.
	call struct {
		pos
		name string // as it was written
		fn   *function
		args []expr // one for each parameter, nil if it was left out
	}

	subscript struct {
		pos
		base, index expr
	}

	// update is x.at[i].method(value).
	update struct {
		pos
		target *subscript
		method string
		value  expr
	}

	// span is lo:hi:step, where each may be nil.
	span struct {
		pos
		lo, hi, step expr
	}

	prefixed struct {
		pos
		symbol  string
		operand expr
	}

	// chain is a run of operators of one precedence. It is a list and not a
	// tree, so that a long sum needs no deep recursion.
	chain struct {
		pos
		first         expr
		links         []link
		parenthesized bool
	}

	conditional struct {
		pos
		condition, then, otherwise expr
	}
)

// link is an operator in a chain, with the operand on its right.
type link struct {
	pos
	op      *operator
	operand expr
}

func (c *chain) precedence() precedence { return c.links[0].op.precedence }
