package npy

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/arrayio/internal/stored"
	"github.com/weft/weft/internal/ir/dtype"
	"github.com/weft/weft/internal/ir/layout"
	"github.com/weft/weft/internal/sys/fault"
)

// parseHeader parses a dictionary such as
//
//	{'descr': '<f8', 'fortran_order': False, 'shape': (2, 3), }
//
// Only the types that weft refuses nest, so nothing here recurses.
func parseHeader(text string) (stored.Array, error) {
	var h stored.Array
	p := &literal{rest: text}
	wanted := []string{"descr", "fortran_order", "shape"}
	p.sequence("{", "}", func() {
		key := p.string()
		p.expect(":")
		switch i := slices.Index(wanted, key); {
		case i < 0:
			p.fail(malformed("the key %.40q is unknown or repeated", key))
		case key == "descr":
			h.DType, h.BigEndian = p.element()
		case key == "fortran_order":
			h.Fortran = p.bool()
		default:
			h.Shape = p.shape()
		}
		wanted = slices.DeleteFunc(wanted, func(k string) bool { return k == key })
	})
	if p.skipSpace(); p.rest != "" {
		p.expected("the end")
	}
	if len(wanted) > 0 {
		p.fail(malformed("it has no %q", wanted[0]))
	}
	p.fail(h.Shape.Check())
	return h, p.err
}

func malformed(format string, args ...any) error {
	return fault.New(fault.Argument, "the .npy header is malformed: "+format, args...)
}

// literal scans Python literals. It keeps its first error and then accepts nothing.
type literal struct {
	rest string
	err  error
}

func (p *literal) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *literal) expected(what string) {
	p.fail(malformed("expected %s at %.20q", what, p.rest))
}

func (p *literal) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *literal) accept(token string) (found bool) {
	if p.skipSpace(); p.err == nil {
		p.rest, found = strings.CutPrefix(p.rest, token)
	}
	return found
}

func (p *literal) expect(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

// sequence calls item for each entry between the brackets.
func (p *literal) sequence(left, right string, item func()) {
	for p.expect(left); p.err == nil && !p.accept(right); {
		if item(); !p.accept(",") {
			p.expect(right)
			return
		}
	}
}

func (p *literal) string() string {
	p.accept("u") // Python 2's mark of Unicode
	for _, quote := range []string{`'`, `"`} {
		if p.accept(quote) {
			if text, rest, closed := strings.Cut(p.rest, quote); closed {
				p.rest = rest
				return text
			}
		}
	}
	p.expected("a string")
	return ""
}

func (p *literal) bool() bool {
	value := p.accept("True")
	if !value && !p.accept("False") {
		p.expected("True or False")
	}
	return value
}

func (p *literal) element() (t dtype.DType, bigEndian bool) {
	if p.accept("[") || p.accept("(") || p.accept("{") {
		p.fail(fault.New(fault.Unsupported, "record (structured) arrays are not supported; save each field as an array of its own"))
	}
	t, bigEndian, err := parseDescr(p.string())
	p.fail(err)
	return t, bigEndian
}

func (p *literal) shape() (shape layout.Shape) {
	p.sequence("(", ")", func() {
		rest := strings.TrimLeft(p.rest, "0123456789")
		digits := p.rest[:len(p.rest)-len(rest)]
		n, err := strconv.Atoi(digits)
		if digits == "" {
			p.expected("a length")
		} else if err != nil {
			p.fail(fault.New(fault.Shape, "the length %.40s exceeds the limit of %d elements", digits, layout.MaxSize))
		}
		shape, p.rest = append(shape, n), strings.TrimPrefix(rest, "L") // Python 2's long
	})
	return shape
}
