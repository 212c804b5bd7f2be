package onnx_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weft/weft"
	ot "github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

// classicalModel has one node of ai.onnx.ml, which takes a matrix x.
func classicalModel(op string, opset int, t weft.DType, outputs string, attrs ...ot.Attrs) ot.Model {
	return ot.Model{Opset: 18, Domains: map[string]int{"ai.onnx.ml": opset}, Graph: ot.Graph{
		Inputs:  messages{ot.Port("x", t, "rows", "features")},
		Nodes:   messages{ot.Node("ai.onnx.ml."+op, "x", outputs, attrs...)},
		Outputs: ot.Untyped(outputs),
	}}
}

func normalList(r *rand.Rand, n int) (list []float64) {
	for range n {
		list = append(list, r.NormFloat64())
	}
	return list
}

func TestClassicalModelsAgainstRuntime(t *testing.T) {
	const features = 4
	rt, r := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory)), rand.New(rand.NewPCG(1, 4))
	check := func(op, outputs string, attrs ...ot.Attrs) {
		t.Run(op, func(t *testing.T) {
			classicalCompare(t, rt, classicalModel(op, 1, weft.Float32, outputs, attrs...), 2e-5, ot.Arrays{"x": ot.Normal(rt, r, 21, features)})
		})
	}
	linear := func(n int) ot.Attrs {
		return ot.Attrs{"coefficients": normalList(r, n*features), "intercepts": normalList(r, n)}
	}
	labels := func(n int) ot.Attrs { return ot.Attrs{"classlabels_ints": []int{7, 3, -1, 5}[:n]} }
	for _, transform := range []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"} {
		after := ot.Attrs{"post_transform": transform}
		check("LinearRegressor", "y", linear(3), after, ot.Attrs{"targets": 3})
		check("LinearClassifier", "label y", linear(3), labels(3), after)
		check("LinearClassifier", "label y", linear(1), labels(2), after)
	}
	check("SVMRegressor", "y", ot.Attrs{"coefficients": normalList(r, features), "rho": []float64{0.5}, "kernel_params": []float64{0, 0, 0}})
	for i, kind := range []string{"LINEAR", "POLY", "RBF", "SIGMOID"} {
		kernel := func(n int) ot.Attrs {
			return ot.Attrs{"kernel_type": kind, "kernel_params": []float64{0.3, 0.5, 3}, "support_vectors": normalList(r, n*features)}
		}
		check("SVMRegressor", "y", kernel(6), ot.Attrs{"n_supports": 6, "coefficients": normalList(r, 6), "rho": []float64{0.1}, "one_class": i % 2})
		sizes := [][]int{{4, 2}, {1, 3, 2}, {2, 1, 0, 3}, {3, 3}}[i]
		k := len(sizes)
		contests := ot.Attrs{"vectors_per_class": sizes, "coefficients": normalList(r, 6*(k-1)), "rho": normalList(r, k*(k-1)/2)}
		check("SVMClassifier", "label y", kernel(6), labels(k), contests, ot.Attrs{"post_transform": []string{"NONE", "LOGISTIC"}[i%2]})
		check("SVMClassifier", "label y", kernel(6), labels(k), contests, ot.Attrs{"prob_a": normalList(r, k*(k-1)/2), "prob_b": normalList(r, k*(k-1)/2)})
	}
}

// ONNX Runtime only approximates this transform.
func TestClassicalProbit(t *testing.T) {
	rt := testrt.Open(t)
	m := classicalModel("LinearRegressor", 1, weft.Float32, "y", ot.Attrs{"coefficients": []float64{1}, "post_transform": "PROBIT"}).Load(t, rt)
	got := mustCall(t, m, ot.Arrays{"x": weft.FromSlice(rt, []float32{0.025, 0.5, 0.8413447}, 3, 1)})["y"]
	if err := ot.Agree(got, weft.FromSlice(rt, []float32{-1.959964, 0, 1}, 3, 1), 1e-6); err != nil {
		t.Error(err)
	}
}

func TestClassicalFeaturesAgainstRuntime(t *testing.T) {
	rt, nan := testrt.Open(t, weft.WithMemoryLimit(fuzzMemory)), math.NaN()
	plain := weft.FromSlice(rt, []float64{1, -2, 3.5, 0, 0, 0, -1, -4, -2, 2, 7, 1}, 4, 3)
	holes := weft.Where(plain.Equal(-2), nan, plain)
	for _, c := range []struct {
		op    string
		x     *weft.Array
		types []weft.DType
		attrs ot.Attrs
	}{
		{"Scaler", plain, []weft.DType{weft.Float32, weft.Float64, weft.Int32}, ot.Attrs{"offset": []float64{1, 2, 3}, "scale": []float64{2, 0.5, -1}}},
		{"Scaler", plain, []weft.DType{weft.Int64}, ot.Attrs{"offset": []float64{0.5}, "scale": []float64{3}}},
		{"Normalizer", plain, []weft.DType{weft.Float32, weft.Int64}, ot.Attrs{"norm": "MAX"}},
		{"Normalizer", plain, []weft.DType{weft.Float64}, ot.Attrs{"norm": "L1"}},
		{"Normalizer", plain, []weft.DType{weft.Float32}, ot.Attrs{"norm": "L2"}},
		{"Imputer", holes, []weft.DType{weft.Float32}, ot.Attrs{"imputed_value_floats": []float64{5, 6, 7}, "replaced_value_float": nan}},
		{"Imputer", holes, []weft.DType{weft.Float32}, ot.Attrs{"imputed_value_floats": []float64{5}, "replaced_value_float": 0.0}},
		{"Imputer", plain, []weft.DType{weft.Int64}, ot.Attrs{"imputed_value_int64s": []int{5, 6, 7}, "replaced_value_int64": -2}},
		{"Binarizer", plain, []weft.DType{weft.Float32}, ot.Attrs{"threshold": 1.0}},
		{"FeatureVectorizer", plain, []weft.DType{weft.Float64}, ot.Attrs{"inputdimensions": []int{2}}},
		{"FeatureVectorizer", plain, []weft.DType{weft.Int32}, ot.Attrs{"inputdimensions": []int{5}}},
		{"OneHotEncoder", plain, []weft.DType{weft.Float32, weft.Int64}, ot.Attrs{"cats_int64s": []int{3, -2, 0}}},
		{"OneHotEncoder", plain, []weft.DType{weft.Int64}, ot.Attrs{"cats_int64s": []int{3, -2, 0, 1, -1, -4, 2, 7}, "zeros": 0}},
		{"LabelEncoder", holes, []weft.DType{weft.Float32}, ot.Attrs{"keys_floats": []float64{3.5, nan, 0}, "values_int64s": []int{1 << 30, 8, 9}}},
		{"LabelEncoder", plain, []weft.DType{weft.Int64}, ot.Attrs{"keys_int64s": []int{7}, "values_floats": []float64{0.5}, "default_float": 2.0}},
		{"LabelEncoder", plain, []weft.DType{weft.Float64}, ot.Attrs{
			"keys_tensor": ot.Tensor("", []float64{1, 7}), "values_tensor": ot.Tensor("", []int64{4, 5}), "default_tensor": ot.Tensor("", []int64{42}),
		}},
	} {
		for _, d := range c.types {
			t.Run(fmt.Sprint(c.op, " ", d), func(t *testing.T) {
				classicalCompare(t, rt, classicalModel(c.op, 4, d, "y", c.attrs), 1e-6, ot.Arrays{"x": c.x.AsType(d)})
			})
		}
	}
	for _, op := range []string{"ArrayFeatureExtractor", "CDist"} {
		t.Run(op, func(t *testing.T) {
			m := classicalModel("", 1, weft.Float64, "y")
			m.Domains["com.microsoft"], m.Constants = 1, messages{ot.Tensor("at", []int64{2, 0, 0, 1}, 2, 2), ot.Array("list", plain.Reshape(12)), ot.Array("rows", plain.Flip(1))}
			m.Nodes, m.Outputs = messages{ot.Node("ai.onnx.ml."+op, "x at", "y"), ot.Node("ai.onnx.ml."+op, "list at", "z")}, ot.Untyped("y z")
			if op == "CDist" {
				m.Nodes = messages{ot.Node("com.microsoft.CDist", "x rows", "y", ot.Attrs{"metric": "euclidean"}), ot.Node("com.microsoft.CDist", "x rows", "z", ot.Attrs{"metric": "sqeuclidean"})}
				m.Outputs = messages{ot.Port("y", weft.Float64, "rows", 4), ot.Port("z", weft.Float64, "rows", 4)}
			}
			classicalCompare(t, rt, m, 1e-12, ot.Arrays{"x": plain})
		})
	}
}

// stringClassifier has a classifier with strings for classes, which gives label and scores, and then some more nodes.
func stringClassifier(outputs string, nodes ...ot.Message) ot.Model {
	classes := ot.Attrs{"classlabels_strings": []string{"ant", "bee", "cat"}}
	m := classicalModel("LinearClassifier", 2, weft.Float32, "label scores", classes, ot.Attrs{"coefficients": []float64{-1, 0, 1}, "intercepts": []float64{0, 1, 0}})
	m.Nodes = slices.Concat(m.Nodes, messages{ot.Node("ai.onnx.ml.ZipMap", "scores", "maps", classes)}, nodes)
	m.Constants = messages{ot.Message{}.Int(1, 3).Int(2, 8).String(6, "ant", "bee", "cat").String(8, "names"), ot.Tensor("flat", []int64{-1})}
	m.Outputs = ot.Untyped(outputs)
	return m
}

func TestClassicalLabels(t *testing.T) {
	rt := testrt.Open(t)
	file := stringClassifier("",
		ot.Node("Cast", "label", "cast", ot.Attrs{"to": 8}),
		ot.Node("ArgMax", "scores", "best", ot.Attrs{"axis": 1}),
		ot.Node("ai.onnx.ml.ArrayFeatureExtractor", "names best", "row"),
		ot.Node("Reshape", "row flat", "picked"),
		ot.Node("ai.onnx.ml.LabelEncoder", "best", "encoded", ot.Attrs{"keys_int64s": []int{1, 0}, "values_strings": []string{"ant", "bee"}, "default_string": "cat"}),
	)
	typed := func(name string, kind ot.Message) ot.Message { return ot.Message{}.String(1, name).With(2, kind) }
	text := ot.Message{}.With(1, ot.Message{}.Int(1, 8))
	file.Outputs = messages{typed("cast", text), typed("picked", text), typed("encoded", text), typed("maps", ot.Message{}.With(4, nil))}
	m := file.Load(t, rt)
	for i, want := range []string{"int64(...)", "int64(...)", "int64(...)", "float32(?, 3)"} {
		if p := m.Outputs()[i]; p.Type() != want || !slices.Equal(p.Labels, []string{"ant", "bee", "cat"}) {
			t.Errorf("output %q is %s with the labels %q, want %s", p.Name, p.Type(), p.Labels, want)
		}
	}
	out := mustCall(t, m, ot.Arrays{"x": weft.FromSlice(rt, []float32{5, -5, 0}, 3, 1)})
	mustPrint(t, out["cast"], "[2 0 1]")
	mustPrint(t, out["picked"], "[2 0 1]")
	mustPrint(t, out["encoded"].Reshape(3), "[2 1 0]")
	mustPrint(t, out["maps"].Slice(weft.At(0)), "[-5. 1. 5.]")
}

func TestClassicalRefusals(t *testing.T) {
	rt := testrt.Open(t)
	single := func(op string, a ot.Attrs) ot.Model { return classicalModel(op, 2, weft.Float32, "y", a) }
	branch := ot.Graph{Outputs: ot.Untyped("label")}
	for _, c := range []struct {
		model ot.Model
		kind  error
		want  string
	}{
		{stringClassifier("y", ot.Node("Cast", "label", "y", ot.Attrs{"to": 7})), weft.ErrUnsupported, "Cast (opset 18): an input of type string"},
		{stringClassifier("y", ot.Node("Equal", "label names", "y")), weft.ErrUnsupported, "Equal (opset 18): an input of type string"},
		{stringClassifier("y", ot.Node("Gather", "names label", "y")), weft.ErrUnsupported, "Gather (opset 18): an input of type string"},
		{stringClassifier("y", ot.Node("If", "x", "y", ot.Attrs{"then_branch": branch, "else_branch": branch})), weft.ErrUnsupported, "string"},
		{stringClassifier("y", ot.Node("Neg", "maps", "y")), weft.ErrUnsupported, "sequence of maps"},
		{single("OneHotEncoder", ot.Attrs{"cats_strings": []string{"a"}}), weft.ErrUnsupported, "strings"},
		{single("LabelEncoder", ot.Attrs{"keys_strings": []string{"a"}, "values_int64s": []int{1}}), weft.ErrUnsupported, "strings"},
		{single("LabelEncoder", ot.Attrs{"keys_floats": []float64{1, 2}, "values_int64s": []int{1}}), weft.ErrArgument, "2 keys, but 1 values"},
		{single("LinearRegressor", ot.Attrs{"coefficients": []float64{1, 2, 3}, "targets": 2}), weft.ErrArgument, "coefficients"},
		{single("LinearRegressor", ot.Attrs{"coefficients": []float64{1, 2, 3}}), weft.ErrShape, "3 features, but the input has 2"},
		{single("SVMRegressor", ot.Attrs{"coefficients": []float64{1}, "rho": []float64{0}, "n_supports": 2}), weft.ErrArgument, "coefficients"},
		{single("ZipMap", ot.Attrs{"classlabels_int64s": []int{1}}), weft.ErrShape, "the input has 2"},
		{single("Scaler", ot.Attrs{"scale": []float64{1, 2, 3}}), weft.ErrShape, "3 features"},
		{single("OneHotEncoder", ot.Attrs{"cats_int64s": []int{1}, "zeros": 0}), weft.ErrIndex, "out of range"},
	} {
		_, err := loadAndCall(t, rt, c.model, ot.Arrays{"x": rt.Zeros(weft.Float32, 3, 2)})
		mustFail(t, err, c.kind, c.want)
	}
}

// classicalCompare compares a model with ONNX Runtime, and then damages it.
func classicalCompare(t *testing.T, rt *weft.Runtime, m ot.Model, tolerance float64, in ot.Arrays) {
	t.Helper()
	ot.Runtime.Compare(t, rt, m, tolerance, in)
	mustSurviveDamage(t, rt, m.Save(t), in)
}
