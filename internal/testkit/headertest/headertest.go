// Package headertest checks a binding's Go source against the library's own headers. It
// writes what the binding assumes as static assertions, and has a C++ compiler check them.
// Only the tests of bindings import it.
//
// A binding gives the C name of each constant and struct in a comment on its first
// line, and calls the library through struct fields of type dynlib.Func.
package headertest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/weft/weft/internal/sys/dynlib"
)

// Binding describes the package under test, in whose folder the test runs.
type Binding struct {
	Prefix  string // of the functions' names
	Include string // the folder of the headers
	Header  string
	Define  string // a macro that the header should see, if any
	Library string // the real one, or its stub
	Except  string // a file whose constants are not the library's

	// FuncType is the type of the fields that hold functions, if it is not dynlib.Func.
	FuncType string
	// Values has further constants to check, by their C names.
	Values map[string]int
	// Registers, unless 0, is how many arguments go in registers, and any later one must
	// be a pointer. Apple's ARM64 packs narrow arguments on the stack, which dynlib does not.
	Registers int
}

// preamble defines what is known of a function's parameters. A pointer to bytes or to void suits any memory.
const preamble = `#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
template <class F> struct Params;
template <class R, class... P> struct Params<R(P...)> { using type = std::tuple<P...>; };
template <class F> constexpr size_t arity = std::tuple_size_v<typename Params<F>::type>;
template <class F, int i> using Param = std::tuple_element_t<i, typename Params<F>::type>;
template <class T, class = void> constexpr size_t size = 0;
template <class T> constexpr size_t size<T, std::void_t<decltype(sizeof(T))>> = sizeof(T);
template <class P> constexpr bool pointsTo(size_t n) {
	using T = std::remove_pointer_t<P>;
	return std::is_void_v<T> || std::is_pointer_v<P> && size<T> == n;
}
template <class P> constexpr bool isHandle = std::is_void_v<std::remove_pointer_t<P>> || size<std::remove_pointer_t<P>> == 0;
template <class P> constexpr bool isWord = std::is_integral_v<P> || std::is_enum_v<P> || std::is_pointer_v<P> && isHandle<P>;
#undef __cplusplus // so that the headers declare no overloads
#define TEXT(x) #x
#define EXPANDED(x) std::string_view(TEXT(x))
`

// checker collects assertions about one package.
type checker struct {
	Binding
	t       *testing.T
	files   *token.FileSet
	info    types.Info
	names   map[types.Object]string // in C
	symbols map[string]string       // by field
	called  map[string]bool
	text    strings.Builder
}

// Check checks every constant, struct, symbol and call.
func Check(t *testing.T, b Binding) {
	c := &checker{Binding: b, t: t, files: token.NewFileSet(), symbols: make(map[string]string), called: make(map[string]bool)}
	files := c.parse()
	if b.Define != "" {
		fmt.Fprintf(&c.text, "#define %s\n", b.Define)
	}
	fmt.Fprintf(&c.text, "%s#include <%s>\n", preamble, b.Header)
	for name, value := range b.Values {
		fmt.Fprintf(&c.text, "static_assert(%s == %d);\n", name, value)
	}
	for _, visit := range []func(ast.Node){c.declaration, c.call} {
		for _, file := range files {
			for n := range ast.Preorder(file) {
				visit(n)
			}
		}
	}
	library, err := dynlib.Open(b.Library)
	if err != nil || len(c.symbols) == 0 {
		t.Fatalf("with %d symbols: %v", len(c.symbols), err)
	}
	for field, symbol := range c.symbols {
		if _, err := library.Symbol(symbol); err != nil || !c.called[field] {
			t.Errorf("%s: called is %v; %v", symbol, c.called[field], err)
		}
	}
	cxx := exec.CommandContext(t.Context(), "g++", "-std=c++17", "-fsyntax-only", "-w", "-I", b.Include, "-xc++", "-")
	cxx.Stdin = strings.NewReader(c.text.String())
	if out, err := cxx.CombinedOutput(); err != nil {
		t.Errorf("%v\n%.6000s", err, out)
	}
	t.Logf("%d symbols and %d assertions", len(c.symbols), strings.Count(c.text.String(), "static_assert"))
}

// onlyUnsafe imports nothing else, as the sizes that matter are of the package's own types.
type onlyUnsafe struct{}

func (onlyUnsafe) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	return nil, fmt.Errorf("%s is not needed", path)
}

func (c *checker) parse() (files []*ast.File) {
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		file, err := parser.ParseFile(c.files, name, nil, parser.ParseComments)
		if err != nil {
			c.t.Fatal(err)
		} else if !strings.HasSuffix(name, "_test.go") {
			files = append(files, file)
		}
	}
	c.info = types.Info{Types: make(map[ast.Expr]types.TypeAndValue), Defs: make(map[*ast.Ident]types.Object)}
	_, _ = (&types.Config{Importer: onlyUnsafe{}, Error: func(error) {}}).Check("binding", c.files, files, &c.info)
	c.nameByComments(files)
	return files
}

var cName = regexp.MustCompile(`^// ([A-Z0-9]+_[A-Z0-9_]+|\w+_t)$`)

// nameByComments finds the declarations whose lines end in a C name.
func (c *checker) nameByComments(files []*ast.File) {
	line := func(p token.Pos) string { return fmt.Sprint(c.files.Position(p).Filename, c.files.Position(p).Line) }
	c.names = make(map[types.Object]string)
	byLine := make(map[string]string)
	for _, file := range files {
		for _, group := range file.Comments {
			if m := cName.FindStringSubmatch(group.List[0].Text); m != nil {
				byLine[line(group.Pos())] = m[1]
			}
		}
	}
	for id, object := range c.info.Defs {
		if name := byLine[line(id.Pos())]; name != "" {
			c.names[object] = name
		}
	}
}

func (c *checker) assert(at ast.Node, format string, args ...any) {
	fmt.Fprintf(&c.text, "static_assert(%s, %q);\n", fmt.Sprintf(format, args...), c.files.Position(at.Pos()))
}

var sizes = types.SizesFor("gc", "amd64")

func (c *checker) declaration(n ast.Node) {
	switch n := n.(type) {
	case *ast.ValueSpec:
		constant, ok := c.info.Defs[n.Names[0]].(*types.Const)
		if ok && c.names[constant] != "" {
			c.assert(n, "%s == %v", c.names[constant], constant.Val())
		} else if ok && constant.Parent() == constant.Pkg().Scope() && filepath.Base(c.files.Position(n.Pos()).Filename) != c.Except {
			c.t.Errorf("the constant %s has no C name", n.Names[0])
		}
	case *ast.TypeSpec:
		if name := c.names[c.info.Defs[n.Name]]; name != "" {
			c.layout(n, name, c.info.Defs[n.Name].Type().Underlying().(*types.Struct))
		}
	case *ast.StructType:
		for _, field := range n.Fields.List {
			if types.ExprString(field.Type) == cmp.Or(c.FuncType, "dynlib.Func") {
				c.functions(field)
			}
		}
	}
}

// functions notes the symbols that a line of a struct's fields is bound to.
func (c *checker) functions(field *ast.Field) {
	for _, name := range field.Names {
		symbol := c.Prefix + name.Name
		if field.Tag != nil {
			symbol += reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("version")
		}
		c.symbols[name.Name] = symbol
		c.assert(field, "EXPANDED(%s) == %[1]q", symbol) // fails if the headers map the name to a later version
	}
}

func (c *checker) layout(at ast.Node, name string, s *types.Struct) {
	var fields []*types.Var
	for field := range s.Fields() {
		fields = append(fields, field)
	}
	c.assert(at, "sizeof(%s) == %d", name, sizes.Sizeof(s))
	for i, offset := range sizes.Offsetsof(fields) {
		member := strings.ReplaceAll(fields[i].Name(), "ID", "Id")
		c.assert(at, "offsetof(%s, %s) == %d && sizeof(%[1]s::%[2]s) == %[4]d", name, member, offset, sizes.Sizeof(fields[i].Type()))
	}
}

// call checks the number of arguments, and that Go's memory goes where a pointer to as much is wanted.
func (c *checker) call(n ast.Node) {
	call, ok := n.(*ast.CallExpr)
	if !ok {
		return
	}
	method, ok := call.Fun.(*ast.SelectorExpr)
	if !ok || method.Sel.Name != "Call" {
		return
	}
	receiver, ok := method.X.(*ast.SelectorExpr)
	if !ok {
		return
	}
	field := receiver.Sel.Name
	c.called[field] = true
	function := fmt.Sprintf("decltype(%s)", c.symbols[field])
	c.assert(call, "arity<%s> == %d", function, len(call.Args))
	for i, arg := range call.Args {
		if c.Registers > 0 && i >= c.Registers {
			c.assert(arg, "std::is_pointer_v<Param<%s, %d>>", function, i)
		}
		if pointer := c.pointer(arg); pointer != nil {
			c.assert(arg, "pointsTo<Param<%s, %d>>(%d)", function, i, sizes.Sizeof(pointer.Elem()))
		} else if types.ExprString(arg) != "0" {
			c.assert(arg, "isWord<Param<%s, %d>>", function, i)
		}
	}
}

// pointer returns the type of p in uintptr(unsafe.Pointer(p)), or nil.
func (c *checker) pointer(arg ast.Expr) *types.Pointer {
	for n := range ast.Preorder(arg) {
		if call, ok := n.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "unsafe.Pointer" {
			p, ok := c.info.TypeOf(call.Args[0]).(*types.Pointer)
			if !ok {
				c.t.Fatalf("the type of %s is unknown", types.ExprString(arg))
			}
			return p
		}
	}
	return nil
}
