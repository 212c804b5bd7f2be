package ops

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// parseSubscripts returns a label for each axis of einsum's inputs and output. A
// letter's label is its character code. The n axes of an ellipsis are labelled -n to -1,
// so that they line up from the right.
func parseSubscripts(text string, shapes []layout.Shape) (inputs [][]int, output []int) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(text, " ", ""), "->")
	terms := strings.Split(left, ",")
	if len(terms) != len(shapes) {
		refuse(fault.Argument, "the subscripts %q are for %d arrays, not %d", text, len(terms), len(shapes))
	}
	elided := 0
	for i, term := range terms {
		before, after, open := splitTerm(term)
		n := len(shapes[i]) - len(before) - len(after)
		if n < 0 || n > 0 && !open {
			refuse(fault.Shape, "the subscripts %q do not suit shape %v", term, shapes[i])
		}
		inputs, elided = append(inputs, slices.Concat(before, layout.Span(-n, n), after)), max(elided, n)
	}
	checkLengths(inputs, shapes)
	all := slices.Sorted(slices.Values(slices.Concat(inputs...)))
	if !explicit { // the ellipsis, and then the letters that stand once
		output = layout.Span(-elided, elided)
		for i, label := range all {
			if label > 0 && (i == 0 || all[i-1] != label) && (i == len(all)-1 || all[i+1] != label) {
				output = append(output, label)
			}
		}
		return inputs, output
	}
	before, after, open := splitTerm(right)
	if elided > 0 && !open {
		refuse(fault.Shape, `the output %q needs "..." for the axes that have no letter`, right)
	}
	output = slices.Concat(before, layout.Span(-elided, elided), after)
	for i, label := range output {
		if !slices.Contains(all, label) || slices.Contains(output[:i], label) {
			refuse(fault.Argument, "the output's subscript %s must stand in an input, and only once in the output", labelName(label))
		}
	}
	return inputs, output
}

// splitTerm returns the letters on each side of an ellipsis, and whether there is one.
func splitTerm(term string) (before, after []int, open bool) {
	letters := func(text string) (labels []int) {
		for _, c := range text {
			if (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') {
				refuse(fault.Argument, `the subscripts %q may have only letters and one "...", not %q`, term, c)
			}
			labels = append(labels, int(c))
		}
		return labels
	}
	left, right, open := strings.Cut(term, "...")
	return letters(left), letters(right), open
}

// checkLengths refuses axes that share a label but differ in length. A length of 1
// broadcasts between arrays, but not within one, as in "ii".
func checkLengths(inputs [][]int, shapes []layout.Shape) {
	lengths := make(map[int]int)
	for i, labels := range inputs {
		for a, label := range labels {
			n, other := shapes[i][a], shapes[i][slices.Index(labels, label)]
			if known, ok := lengths[label]; ok && n == other && n != 1 {
				other = known
			}
			if n != other {
				refuse(fault.Shape, "subscript %s has the lengths %d and %d, in shapes %s", labelName(label), other, n, layout.List(shapes))
			}
			if n != 1 {
				lengths[label] = n
			}
		}
	}
}

func labelName(label int) string {
	if label < 0 {
		return `"..."`
	}
	return strconv.QuoteRune(rune(label))
}
