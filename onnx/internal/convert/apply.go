package convert

// Apply traces another op's function on some values in place of the node's inputs, and returns its results.
// That is how an op is defined as a plain one with steps before and after it.
func (c *Call) Apply(f Func, in ...*Value) []*Value {
	inputs, results := c.in, c.out
	defer func() { c.in, c.out = inputs, results }()
	for len(in) > 0 && in[len(in)-1] == nil {
		in = in[:len(in)-1]
	}
	c.in, c.out = in, nil
	f(c)
	return c.out
}
