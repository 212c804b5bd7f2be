package kernel

import "slices"

// Chain returns, in order, the MulAdds of a term that is a short dot product, perhaps scaled:
// (a×b + (c×d + …)) × scale. It is empty for any other term.
func (b Body) Chain(term Value) (links []Value) {
	if b.At(term).Op == Mul {
		term = b.At(term).Args[0]
	}
	for ; b.At(term).Op == MulAdd; term = b.At(term).Args[2] {
		links = append(links, term)
	}
	slices.Reverse(links)
	return links
}
