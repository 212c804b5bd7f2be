package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

const (
	features, hidden, classes = 4, 512, 3

	memoryLimit = 8 << 20
	tooManyRows = memoryLimit/(4*hidden)/2 + 1 // once padded, their hidden layer alone fills it
	maxBody     = 64 << 10
	clients     = 8
)

// service is a server on loopback. Its model has random weights and takes images of 2 × 2, which plain Go can check quickly.
type service struct {
	*httptest.Server
	model  *model
	w1, w2 []float32
}

func integers(r *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(r.IntN(15) - 7)
	}
	return values
}

// network returns the model relu(flatten(images) @ w1) @ w2.
func network(images onnxtest.Message, w1, w2 []float32) []byte {
	return onnxtest.Model{Opset: 17, Graph: onnxtest.Graph{
		Inputs:    []onnxtest.Message{images},
		Constants: []onnxtest.Message{onnxtest.Tensor("w1", w1, features, hidden), onnxtest.Tensor("w2", w2, hidden, classes)},
		Nodes: []onnxtest.Message{
			onnxtest.Node("Flatten", "images", "x"), onnxtest.Node("MatMul", "x w1", "sums"),
			onnxtest.Node("Relu", "sums", "hidden"), onnxtest.Node("MatMul", "hidden w2", "logits"),
		},
		Outputs: onnxtest.Untyped("logits"),
	}}.Bytes()
}

func start(t testing.TB) *service {
	t.Helper()
	r, rt := rand.New(rand.NewPCG(1, 2)), testrt.Open(t, weft.WithMemoryLimit(memoryLimit))
	s := &service{w1: integers(r, features*hidden), w2: integers(r, hidden*classes)}
	for i := range s.w2 {
		s.w2[i] /= hidden // or else every confidence would be 1
	}
	var err error
	if s.model, err = loadModel(t.Context(), rt, network(onnxtest.Port("images", weft.Float32, "batch", 1, 2, 2), s.w1, s.w2)); err != nil {
		t.Fatal(err)
	}
	s.Server = httptest.NewServer(newHandler(s.model, limits{maxBody, 4, time.Minute}))
	s.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	t.Cleanup(s.Close)
	return s
}

// probabilities classifies a row in plain Go.
func (s *service) probabilities(row []float32) []float64 {
	strongest, p, total := max(slices.Max(row), -slices.Min(row), 1), make([]float64, classes), 0.0
	for h := range hidden {
		var sum float32
		for f, x := range row {
			sum += x * s.w1[f*hidden+h]
		}
		for c := range p {
			p[c] += float64(max(sum, 0) / strongest * s.w2[h*classes+c])
		}
	}
	for c := range p {
		p[c] = math.Exp(p[c])
		total += p[c]
	}
	for c := range p {
		p[c] /= total
	}
	return p
}

// agree reports whether each answer is a likeliest class, with its probability.
func agree(got answers, want [][]float64) bool {
	const tolerance = 1e-5
	if len(got.Digits) != len(want) || len(got.Confidences) != len(want) {
		return false
	}
	for i, p := range want {
		if best := slices.Max(p); best-p[got.Digits[i]] > tolerance || math.Abs(best-float64(got.Confidences[i])) > tolerance {
			return false
		}
	}
	return true
}

// batch returns a request's body, and the probabilities for each of its rows.
func (s *service) batch(r *rand.Rand, n int) (body string, want [][]float64) {
	rows := make([][]float32, n)
	for i := range rows {
		rows[i] = integers(r, features)
		want = append(want, s.probabilities(rows[i]))
	}
	text, _ := json.Marshal(map[string]any{"rows": rows})
	return string(text), want
}

// post returns the status, with an error if that is 200 and the answers do not agree with want.
func (s *service) post(ctx context.Context, query, body string, want [][]float64) (int, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/score"+query, strings.NewReader(body))
	response, err := s.Client().Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return response.StatusCode, err
	}
	var reply answers
	if err := json.Unmarshal(text, &reply); err != nil || !agree(reply, want) {
		return response.StatusCode, fmt.Errorf("got %.80s, want %.80s", text, fmt.Sprint(want))
	}
	return response.StatusCode, nil
}

// send makes a request of the kind that its number selects, and checks the answer. Half are good.
func (s *service) send(ctx context.Context, r *rand.Rand, number int) error {
	body, scores := s.batch(r, 1+r.IntN(1<<r.IntN(9)))
	query, want, soon := "", http.StatusOK, time.Duration(1+r.IntN(2000))*time.Microsecond
	kind := [...]string{"malformed", "oversized", "over the limit", "late", "hurried", "cancelled"}[number/2%6]
	if number%2 == 0 {
		kind = "good"
	}
	switch kind {
	case "malformed":
		body, want = body[:r.IntN(len(body))], http.StatusBadRequest
	case "oversized":
		body, want = body+strings.Repeat(" ", maxBody), http.StatusRequestEntityTooLarge
	case "over the limit":
		body, want = `{"rows": [`+strings.Repeat("[1,2,3,4],", tooManyRows-1)+"[1,2,3,4]]}", http.StatusServiceUnavailable
	case "late":
		query, want = "?timeout=1ns", http.StatusGatewayTimeout
	case "hurried":
		query = "?timeout=" + soon.String()
	case "cancelled":
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		time.AfterFunc(soon, cancel)
	}
	got, err := s.post(ctx, query, body, scores)
	switch {
	case got == want && err == nil:
	case kind == "hurried" && got == http.StatusGatewayTimeout:
	case kind == "cancelled" && errors.Is(err, context.Canceled):
	default:
		return errors.Join(fmt.Errorf("%s request: got status %d, want %d", kind, got, want), err)
	}
	return nil
}

// load has every client make n requests, at the same time as the others.
func (s *service) load(t testing.TB, seed uint64, n int) {
	var wg sync.WaitGroup
	for client := range clients {
		wg.Go(func() {
			r := rand.New(rand.NewPCG(seed, uint64(client)))
			for i := range n {
				if err := s.send(t.Context(), r, 5*client+i); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	wg.Wait()
}

func TestBadRequestsNeverAffectGoodOnes(t *testing.T) {
	s := start(t)
	rt := s.model.rt
	arrays, bytes := rt.CountLiveArrays(nil), rt.DefaultDevice().Allocator().Stats().Active
	s.load(t, 1, 120)
	s.Close() // which waits for the requests that their clients gave up
	if now, held := rt.CountLiveArrays(nil), rt.DefaultDevice().Allocator().Stats().Active; now > arrays || held > bytes {
		t.Errorf("%d arrays in %d bytes became %d in %d", arrays, bytes, now, held)
	}
}

func TestLargeRequestsTakeTurnsWithMemory(t *testing.T) {
	s := start(t)
	body, want := s.batch(rand.New(rand.NewPCG(3, 4)), tooManyRows-1) // which needs over half of it
	var wg sync.WaitGroup
	for range clients {
		wg.Go(func() {
			for range 10 {
				if got, err := s.post(t.Context(), "", body, want); got != http.StatusOK || err != nil {
					t.Errorf("got status %d, %v", got, err)
				}
			}
		})
	}
	wg.Wait()
}

// BenchmarkSoak logs the memory in use every few seconds, and fails if the heap grows.
// Run it with -benchtime 20s.
func BenchmarkSoak(b *testing.B) {
	const each, slack = 120, 1 << 20
	s := start(b)
	d := s.model.rt.DefaultDevice()
	heap := func() uint64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return m.HeapAlloc
	}
	s.load(b, 0, each) // compiles every shape
	first, rounds, logged := heap(), 0, time.Now()
	for b.Loop() {
		rounds++
		if s.load(b, uint64(rounds), each); time.Since(logged) > 3*time.Second {
			pool := d.Allocator().Stats()
			b.Logf("%6d requests: heap %d KiB, pool %d KiB (peak %d), process %d KiB",
				rounds*clients*each, heap()>>10, (pool.Active+pool.Cached)>>10, pool.Peak>>10, d.Memory().Process.Value>>10)
			logged = time.Now()
		}
	}
	b.ReportMetric(float64(rounds*clients*each)/b.Elapsed().Seconds(), "requests/s")
	if last := heap(); last > first+slack {
		b.Errorf("the heap grew from %d to %d bytes", first, last)
	}
}
