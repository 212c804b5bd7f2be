package lang

import (
	"errors"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken     tokenKind = iota
	symbolToken            // punctuation, a keyword, a line end or a stray character
	nameToken              // text is the name
	literalToken           // a number or a string
)

type token struct {
	pos
	kind  tokenKind
	text  string
	value value // of a literal
}

func (t token) String() string {
	switch {
	case t.kind == endToken:
		return "end of the program"
	case t.text == "\n":
		return "end of the line"
	}
	return quote(t.text)
}

// longSymbols lists the symbols of several characters, each before its prefixes.
// Those of other languages are here so that they can have a hint.
var longSymbols = strings.Fields("... **= //= <<= >>= ** // << >> <= >= == != += -= *= /= %= @= &= |= ^= && || ~= := /* .* ./ .^")

var keywords = set("and or not if else  as assert class def del elif for from import in is lambda return while with")

func set(words string) map[string]bool {
	members := make(map[string]bool)
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// scanner splits text into tokens. As in Python, a line end within brackets is a space.
type scanner struct {
	text string
	at   int
	open []token // the brackets that have not been closed
}

func (s *scanner) scan() token {
	s.skipSpace()
	t, rest := token{pos: pos(s.at), kind: symbolToken}, s.text[s.at:]
	switch first, _ := utf8.DecodeRuneInString(rest); {
	case rest == "":
		return token{pos: pos(len(strings.TrimRight(s.text, " \t\n")))}
	case first == '_' || unicode.IsLetter(first):
		if t.text = word(rest); !keywords[t.text] {
			t.kind = nameToken
		}
	case startsNumber(rest):
		t.kind, t.text = literalToken, numberPattern.FindString(rest)
		if suffix := word(rest[len(t.text):]); isImaginary(t.text, suffix) {
			t.text += suffix
			t.value = t.imaginary()
		} else {
			t.value = t.number(suffix)
		}
	case quoted(rest) != "":
		t.kind, t.text = literalToken, quoted(rest)
		t.value = t.text[1 : len(t.text)-1]
	default:
		t.text = symbol(rest)
		s.track(t)
	}
	s.at += len(t.text)
	return t
}

func (s *scanner) skipSpace() {
	for {
		rest := s.text[s.at:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case r == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			s.at += len(comment)
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case unicode.IsSpace(r) && (r != '\n' || len(s.open) > 0):
			s.at += size
		default:
			return
		}
	}
}

func (s *scanner) track(t token) {
	switch t.text {
	case "(", "[":
		s.open = append(s.open, t)
	case ")", "]":
		s.open = s.open[:max(len(s.open)-1, 0)]
	}
}

// word returns the letters, digits and underscores with which text starts.
func word(text string) string {
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	return text[:len(text)-len(rest)]
}

// quoted returns the string literal with which text starts, if any.
func quoted(text string) string {
	if text[0] != '"' && text[0] != '\'' {
		return ""
	}
	end := strings.IndexAny(text[1:], text[:1]+"\n") + 1
	if end == 0 || text[end] == '\n' {
		return ""
	}
	return text[:end+1]
}

func symbol(text string) string {
	for _, s := range longSymbols {
		if strings.HasPrefix(text, s) {
			return s
		}
	}
	_, size := utf8.DecodeRuneInString(text)
	return text[:size]
}

func startsNumber(text string) bool {
	text = strings.TrimPrefix(text, ".")
	return text != "" && '0' <= text[0] && text[0] <= '9'
}

// numberPattern finds the end of a number. Its digits and underscores are checked later.
var numberPattern = regexp.MustCompile(`^(?i:0[xob][0-9a-f_]+|[0-9_]*(?:\.[0-9_]*)?(?:e[-+]?[0-9_]+)?)`)

// number returns the value of t, which the word suffix follows with no space.
func (t token) number(suffix string) value {
	t.limit(len(t.text), maxNumberLength, "characters in a number")
	if suffix != "" && !keywords[suffix] {
		t.refuse("%s is not a number; %s", quote(t.text+suffix), suffixHint(suffix))
	}
	isWhole := strings.Trim(t.text, "0123456789_") == ""
	if isWhole && t.text[0] == '0' && strings.Trim(t.text, "0_") != "" {
		t.refuse("an integer cannot start with 0; octal is written 0o17")
	}
	if n, ok := new(big.Int).SetString(t.text, 0); ok {
		return n
	}
	return t.float(t.text)
}

// isImaginary reports whether a number and the word that follows it make one such as 2j. It must be decimal.
func isImaginary(number, suffix string) bool {
	return strings.EqualFold(suffix, "j") && !strings.ContainsAny(number, "xobXOB")
}

// imaginary returns the value of t, which ends with j.
func (t token) imaginary() value {
	t.limit(len(t.text), maxNumberLength, "characters in a number")
	return complex(0, t.float(t.text[:len(t.text)-1]))
}

// float returns the value of the digits of t.
func (t token) float(digits string) float64 {
	v, err := strconv.ParseFloat(digits, 64)
	if errors.Is(err, strconv.ErrSyntax) { // one that is out of range is infinite, as in Python
		t.refuse("%v is not a number", t)
	}
	return v
}
