package api

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weft/weft"

func TestGoAPI(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Name}} {{.Export}}", module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	exports, public := make(map[string]string), []string{}
	for line := range strings.Lines(string(out)) {
		f := strings.SplitN(strings.TrimRight(line, "\r\n"), " ", 3)
		if exports[f[0]] = f[2]; strings.HasPrefix(f[0], module) && f[1] != "main" && !strings.Contains(f[0], "/internal/") && !strings.HasSuffix(f[0], "/examples") {
			public = append(public, f[0])
		}
	}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var all []string
	for _, path := range public {
		p, err := load.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, features(p)...)
	}
	all = slices.DeleteFunc(all, func(line string) bool { return strings.HasPrefix(line, "weft/hal: func Internal(") })
	Check(t, "../../../api/go.txt", all)
}

// features lists all that a program could rely on. Parameters have no names, as those can change.
func features(p *types.Package) []string {
	prefix := strings.TrimPrefix(p.Path(), "github.com/weft/") + ": "
	lines := []string{prefix + "package " + p.Name()}
	add := func(format string, args ...any) { lines = append(lines, prefix+fmt.Sprintf(format, args...)) }
	w := writer{p}
	for _, name := range p.Scope().Names() {
		switch o := p.Scope().Lookup(name).(type) {
		case *types.Const:
			if o.Exported() {
				add("const %s %s = %s", name, w.text(o.Type()), o.Val().ExactString())
			}
		case *types.TypeName:
			if o.Exported() {
				w.describe(o, add)
			}
		case *types.Func:
			if o.Exported() {
				add("func %s%s", name, w.signature(o.Signature()))
			}
		default:
			if o.Exported() {
				add("var %s %s", name, w.text(o.Type()))
			}
		}
	}
	return lines
}

type writer struct{ home *types.Package }

func (w writer) text(t types.Type) string {
	return types.TypeString(unnamed(t), func(p *types.Package) string {
		if p == w.home {
			return ""
		}
		return p.Name()
	})
}

// unnamed takes the names off a function's parameters and results.
func unnamed(t types.Type) types.Type {
	s, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range tuple.Variables() {
			vars = append(vars, types.NewParam(0, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(s.Params()), strip(s.Results()), s.Variadic())
}

func (w writer) signature(s *types.Signature) string {
	return w.parameters(s.TypeParams()) + strings.TrimPrefix(w.text(s), "func")
}

func (w writer) parameters(list *types.TypeParamList) string {
	var each []string
	for p := range list.TypeParams() {
		each = append(each, w.text(p)+" "+w.text(p.Constraint()))
	}
	if each == nil {
		return ""
	}
	return "[" + strings.Join(each, ", ") + "]"
}

// describe also follows an alias, whose methods are as public as any.
func (w writer) describe(o *types.TypeName, add func(string, ...any)) {
	name, t := o.Name(), types.Unalias(o.Type())
	if named, ok := t.(*types.Named); ok && o.IsAlias() && !strings.Contains(named.Obj().Pkg().Path(), "/internal/") {
		add("type %s = %s", name, w.text(t))
		return
	} else if ok {
		name += w.parameters(named.TypeParams())
	}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		if add("type %s struct", name); types.Comparable(t) && !opaque(u) {
			add("type %s is comparable", name)
		}
		for f := range u.Fields() {
			if f.Exported() {
				add("field %s.%s %s", o.Name(), f.Name(), w.text(f.Type()))
			}
		}
	case *types.Interface: // on one line, since another method would break those who implement it
		var parts []string
		for m := range u.Methods() {
			parts = append(parts, m.Name()+w.signature(m.Signature()))
		}
		add("type %s interface{%s}", name, strings.Join(parts, "; "))
		for embedded := range u.EmbeddedTypes() {
			if union, ok := embedded.(*types.Union); ok {
				for term := range union.Terms() {
					add("type %s allows %s%s", name, map[bool]string{true: "~"}[term.Tilde()], w.text(term.Type()))
				}
			}
		}
		return
	case *types.Signature:
		if u.Params().Len() == 1 && !ast.IsExported(strings.TrimLeft(w.text(u.Params().At(0).Type()), "*")) {
			add("type %s is an option", name)
		} else {
			add("type %s %s", name, w.text(u))
		}
	default:
		add("type %s %s", name, w.text(u))
	}
	for m := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := m.Obj().(*types.Func); f.Exported() {
			star := "*"
			if types.NewMethodSet(t).Lookup(f.Pkg(), f.Name()) != nil {
				star = ""
			}
			add("method (%s%s) %s%s", star, o.Name(), f.Name(), w.signature(f.Signature()))
		}
	}
}

// opaque reports whether a struct has only private fields.
func opaque(s *types.Struct) bool {
	return !slices.ContainsFunc(slices.Collect(s.Fields()), (*types.Var).Exported)
}

func TestFeaturesShowBreaks(t *testing.T) {
	const before = `package p
		type C struct{ N int }
		type I interface{ M() }
		type T int
		const K T = 1
		func (T) M(a int) {}
		func F(a int, f func(x int)) error { return nil }`
	of := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", source, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return features(p)
	}
	for change, breaks := range map[[2]string]bool{
		{"N int", "N int; More bool"}: false, {"a int", "b int"}: false, {"x int", "y int"}: false,
		{"N int", "N int64"}: true, {"N int", "N int; More []bool"}: true, {"M() }", "M(); N() }"}: true,
		{"= 1", "= 2"}: true, {"(T) M", "(*T) M"}: true, {"func F", "func G"}: true, {"int)) error", "int), more ...int) error"}: true,
	} {
		if gone := without(of(before), of(strings.ReplaceAll(before, change[0], change[1]))); len(gone) > 0 != breaks {
			t.Errorf("%q loses %q", change, gone)
		}
	}
}
