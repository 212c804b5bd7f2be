package kernel

// Rare reports, for each value, whether only the rare side of a [Rarely] needs it, so
// that a driver may skip it while the condition is false. Such a value has no side
// effect and reads no memory.
func (b Body) Rare() []bool {
	rare, usual := make([]bool, len(b)+1), make([]bool, len(b)+1)
	for v := Value(len(b)); v > 0; v-- {
		in := b.At(v)
		rare[v] = rare[v] && !usual[v] && in.Op.IsPure()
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
