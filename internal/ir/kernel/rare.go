package kernel

// Rare reports, by value, whether the body uses it only on the way to the rare side
// of a Rarely. Such a value has no effect and reads no memory. Its lanes, and those
// of its operands, are as wide as the Rarely's.
func (b Body) Rare() []bool {
	rare, usual := make([]bool, len(b)+1), make([]bool, len(b)+1)
	for v := Value(len(b)); v > 0; v-- {
		in := b.At(v)
		rare[v] = rare[v] && !usual[v] && (in.Op == Const || in.Op > Check)
		for i, arg := range in.Operands() {
			if rare[v] || in.Op == Rarely && i == 1 {
				rare[arg] = true
			} else {
				usual[arg] = true
			}
		}
	}
	return rare
}
