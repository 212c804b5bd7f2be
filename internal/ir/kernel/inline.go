package kernel

// Inline adds the instructions of f, with args for its parameters, and returns its results.
func (b *Builder) Inline(f *Func, args ...Value) []Value {
	renamed := make([]Value, len(f.Body)+1)
	for i, in := range f.Body {
		if in.Op == Param {
			renamed[i+1] = args[in.Imm]
			continue
		}
		for j, v := range in.Args {
			in.Args[j] = renamed[v]
		}
		renamed[i+1] = b.Emit(in)
	}
	results := make([]Value, len(f.Results))
	for i, v := range f.Results {
		results[i] = renamed[v]
	}
	return results
}
