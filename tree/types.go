package tree

import (
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/weft/weft"
)

// role says how a walk treats the values of a type.
type role uint8

const (
	scalar   role = iota // a bool or a number
	leaf                 // *weft.Array
	identity             // a func, a chan or an unsafe.Pointer, which can be compared only by its address
	lock                 // a mutex, which a copy starts afresh and which is no part of a key
	unusable             // weft.Array itself
	composed             // anything else, which goes by its kind
)

// plan is what a walk needs to know about a type.
type plan struct {
	typ  reflect.Type
	kind reflect.Kind
	size uintptr
	role role
	id   uint64 // tells the types in an interface apart

	elem, key *plan
	fields    []field

	// flat says that a value has nothing but numbers and strings, so assigning it copies it.
	flat bool
	// closed says that a value has nothing else but leaves, so no cycle goes through it.
	closed bool
	// sealed is set for a library's struct with unexported fields, which only that library knows how to copy.
	sealed bool
	// service is set for a sealed struct that other goroutines may be changing, such as a logger or a
	// runtime. A walk does not look behind a pointer to one.
	service bool
}

type field struct {
	*plan
	index    int
	name     string // in paths; empty if the field is embedded, so that its own fields take its place
	exported bool
	omitted  bool
}

var (
	arrayType = reflect.TypeFor[weft.Array]()
	module    = arrayType.PkgPath()
)

var plans struct {
	ready sync.Map // from reflect.Type to *plan

	sync.Mutex
	all map[reflect.Type]*plan // also has those that are being made
}

func planOf(t reflect.Type) *plan {
	if p, ok := plans.ready.Load(t); ok {
		return p.(*plan)
	}
	plans.Lock()
	defer plans.Unlock()
	if plans.all == nil {
		plans.all = make(map[reflect.Type]*plan)
	}
	p := makePlan(t)
	plans.ready.Store(t, p)
	return p
}

func makePlan(t reflect.Type) *plan {
	if p := plans.all[t]; p != nil {
		return p
	}
	p := &plan{typ: t, kind: t.Kind(), size: t.Size(), role: roleOf(t), id: uint64(len(plans.all) + 1)}
	plans.all[t] = p
	p.flat = p.role == scalar || p.kind == reflect.String
	p.closed = p.flat || p.role == leaf
	if p.role != composed {
		return p
	}
	switch p.kind {
	case reflect.Map:
		p.key, p.elem = makePlan(t.Key()), makePlan(t.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Array:
		p.elem = makePlan(t.Elem())
		p.flat, p.closed = p.kind == reflect.Array && p.elem.flat, p.kind == reflect.Array && p.elem.closed
	case reflect.Struct:
		p.describeStruct()
	}
	return p
}

func roleOf(t reflect.Type) role {
	switch k := t.Kind(); {
	case k <= reflect.Complex128:
		return scalar
	case k == reflect.Func, k == reflect.Chan, k == reflect.UnsafePointer:
		return identity
	case k == reflect.Pointer && t.Elem() == arrayType:
		return leaf
	case t == reflect.TypeFor[sync.Mutex](), t == reflect.TypeFor[sync.RWMutex]():
		return lock
	case k == reflect.Struct && t.ConvertibleTo(arrayType):
		return unusable
	}
	return composed
}

func (p *plan) describeStruct() {
	all := slices.Collect(p.typ.Fields())
	ofWeft := isWefts(p.typ.PkgPath())
	p.sealed = (ofWeft || isStandard(p.typ.PkgPath())) && slices.ContainsFunc(all, func(f reflect.StructField) bool { return !f.IsExported() })
	p.service = p.sealed && (ofWeft || isSync(p.typ) || slices.ContainsFunc(all, func(f reflect.StructField) bool { return isSync(f.Type) }))
	for _, f := range all {
		if f.Name == "_" {
			continue
		}
		name := f.Tag.Get("tree")
		described := field{plan: makePlan(f.Type), index: f.Index[0], name: name, exported: f.IsExported(), omitted: name == "-"}
		if name == "-" || name == "" && (!f.Anonymous || described.role == leaf) {
			described.name = snakeCase(f.Name)
		}
		p.fields = append(p.fields, described)
	}
	p.flat = !slices.ContainsFunc(p.fields, func(f field) bool { return !f.flat })
	p.closed = !slices.ContainsFunc(p.fields, func(f field) bool { return !f.closed })
}

// isSync reports whether t is a type of package sync, or points to one.
func isSync(t reflect.Type) bool {
	return t.PkgPath() == "sync" || t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "sync"
}

// isWefts reports whether a package is one of weft's that has objects for users to hold.
func isWefts(path string) bool {
	rest, ok := strings.CutPrefix(path+"/", module+"/")
	folder, _, _ := strings.Cut(rest, "/")
	return ok && slices.Contains([]string{"", "arrayio", "hal", "lang", "mpi"}, folder)
}

// isStandard reports whether a package is in the standard library. Its path then starts with no
// domain, but nor does that of a module such as "myapp".
func isStandard(path string) bool {
	first, _, _ := strings.Cut(strings.TrimSuffix(path, "_test"), "/")
	return !strings.Contains(first, ".") && !slices.Contains(programRoots(), first)
}

// programRoots returns how the paths of the program's own packages can start.
var programRoots = sync.OnceValue(func() []string {
	roots := []string{"", "main", "command-line-arguments"}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			first, _, _ := strings.Cut(m.Path, "/")
			roots = append(roots, first)
		}
	}
	return roots
})

// snakeCase turns RunningMean into running_mean, QKVProj into qkv_proj and W1 into w1.
func snakeCase(name string) string {
	var snake strings.Builder
	letters := []rune(name)
	for i, r := range letters {
		beforeLower := i+1 < len(letters) && unicode.IsLower(letters[i+1])
		if i > 0 && unicode.IsUpper(r) && letters[i-1] != '_' && (beforeLower || unicode.IsLower(letters[i-1])) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
