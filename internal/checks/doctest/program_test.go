package doctest

import (
	"fmt"
	"go/format"
	"path"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/weft/weft"

// common has the packages that statements can use without importing them.
var common = []string{"errors", "fmt", "math", "strings", module, module + "/arrayio", module + "/fft", module + "/lang", module + "/linalg", module + "/mpi", module + "/nn", module + "/optim", module + "/random", module + "/tree"}

// preamble is the program's main file. It runs the block that its argument names.
const preamble = `package main

import (
	"context"
	"log"
	"os"

	"` + module + `"
)

var (
	blocks = map[string]func(){}
	ctx    = context.Background()
)

func main() { blocks[os.Args[1]]() }

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func open() *weft.Runtime {
	rt, err := weft.Open()
	check(err)
	return rt
}
`

var (
	leadingImports = regexp.MustCompile(`^(import .*\n)*`)
	comment        = regexp.MustCompile(`//.*`)
	printed        = regexp.MustCompile(`(?m)^\s*fmt\.Print.*? // (.*)$`)
)

// goFile returns the block as a file of the program, in which it is the function
// called name. The compiler's errors and panics name the lines of the page.
func (b block) goFile(name string) string {
	from := func(line int) string { return fmt.Sprintf("//line %s:%d\n", path.Base(b.page), line) }
	register := fmt.Sprintf("\nfunc init() { blocks[%q] = %s }\n", b, name)
	if strings.HasPrefix(b.text, "package main\n") {
		return from(b.line) + strings.Replace(b.text, "func main()", "func "+name+"()", 1) + register
	}
	imports := leadingImports.FindString(b.text)
	body, first := b.text[len(imports):], b.line+strings.Count(imports, "\n")
	code := comment.ReplaceAllString(body, "")
	for _, pkg := range common {
		if regexp.MustCompile(`\b` + path.Base(pkg) + `\.[A-Z]`).MatchString(code) {
			imports += fmt.Sprintf("import %q\n", pkg)
		}
	}
	runtime := "rt := open(); defer rt.Close()"
	if strings.Contains(code, "weft.Open(") {
		runtime = ""
	}
	return fmt.Sprintf("package main\n%sfunc %s() { %s\n%s%s}\n%s", imports, name, runtime, from(first), body, register)
}

// goOutput returns what the block's comments say that it prints.
func (b block) goOutput() string {
	var output strings.Builder
	for _, m := range printed.FindAllStringSubmatch(b.text, -1) {
		output.WriteString(m[1] + "\n")
	}
	return output.String()
}

// program returns the files of one program that has all the Go blocks, so that they cost one link.
func program(pages []page) map[string]string {
	sources := map[string]string{"main.go": preamble}
	for _, p := range pages {
		for _, b := range p.blocks {
			if b.language == "go" {
				name := fmt.Sprint("block", len(sources))
				sources[name+".go"] = b.goFile(name)
			}
		}
	}
	return sources
}

func TestGoIsFormatted(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			code := b.text[len(leadingImports.FindString(b.text)):]
			if want, err := format.Source([]byte(code)); err != nil {
				t.Errorf("%v: %v", b, err)
			} else if string(want) != code {
				t.Errorf("%v: gofmt would write\n%s", b, want)
			}
		}
	}
}
