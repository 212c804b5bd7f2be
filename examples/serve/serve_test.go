package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
	"github.com/weft/weft/internal/testkit/onnxtest"
	"github.com/weft/weft/internal/testkit/testrt"
)

func TestRefusals(t *testing.T) {
	handler, text := start(t).Config.Handler, strings.NewReader
	for _, c := range []struct {
		method, target string
		body           io.Reader
		status         int
		reply          string
	}{
		{"GET", "/score", nil, 405, ""},
		{"POST", "/", nil, 404, ""},
		{"POST", "/score", text(`{}`), 400, `no "rows"`},
		{"POST", "/score", text(`{"rows": [[1, 2, 3, 4], [1]]}`), 400, "row 1 has 1 numbers, not 4"},
		{"POST", "/score", text(`{"rows": [[1, null, 3, 4]]}`), 400, "null is not a float32"},
		{"POST", "/score", text(`{"rows": [[1e39, 2, 3, 4]]}`), 400, "1e39 is not a float32"},
		{"POST", "/score", text(`{"rows": [[3e38, 2, 3, -3e38], [0, 0, 0, 0]]}`), 200, `,0.33333334]`},
		{"POST", "/score?timeout=soon", nil, 400, "duration"},
		{"POST", "/score", iotest.ErrReader(os.ErrDeadlineExceeded), 408, "timeout"},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(c.method, c.target, c.body))
		if w.Code != c.status || !strings.Contains(w.Body.String(), c.reply) {
			t.Errorf("got %d %q, want %d %q", w.Code, w.Body, c.status, c.reply)
		}
	}
}

func TestShutdownFinishesRequests(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	scorer, ended := start(t).Config.Handler, make(chan error, 1)
	interrupted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stop()
		select {
		case err := <-ended:
			t.Error("serve returned during a request")
			ended <- err
		case <-time.After(50 * time.Millisecond):
		}
		scorer.ServeHTTP(w, r)
	})
	go func() { ended <- serve(ctx, listener, interrupted, time.Minute) }()
	response, err := http.Post("http://"+listener.Addr().String()+"/score", "", strings.NewReader(`{"rows": [[1, 2, 3, 4]]}`))
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if err := <-ended; err != nil || response.StatusCode != http.StatusOK {
		t.Errorf("got %s, and then %v", response.Status, err)
	}
}

func TestTheModelIsCheckedAtTheStart(t *testing.T) {
	w1, w2 := make([]float32, features*hidden), make([]float32, hidden*classes)
	for want, file := range map[string][]byte{
		"of a fixed size": network(onnxtest.Port("images", weft.Float32, "batch", features), w1, w2),
		"must be int32":   network(onnxtest.Port("images", weft.Int32, "batch", 1, 2, 2), w1, w2),
		"onnx: ":          digitsModel[:len(digitsModel)/2],
	} {
		if _, err := loadModel(t.Context(), testrt.Open(t), file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The count is the one that train.py prints, which PyTorch computed.
func TestHeldOutDigits(t *testing.T) {
	const pixels, want = 64, 357
	ctx, rt := t.Context(), testrt.Open(t)
	m, err := loadModel(ctx, rt, digitsModel)
	if err != nil {
		t.Fatal(err)
	}
	table, err := arrayio.Load(ctx, rt, "../digits.csv.gz")
	if err != nil {
		t.Fatal(err)
	}
	cells, _ := weft.ToSlice[float32](table.AsType(weft.Float32))
	var values, labels []float32
	for at := 0; at < len(cells); at += 5 * (pixels + 1) {
		values, labels = append(values, cells[at:at+pixels]...), append(labels, cells[at+pixels])
	}
	got, err := m.score(ctx, values)
	right := 0
	for i, digit := range got.Digits {
		if float32(digit) == labels[i] {
			right++
		}
	}
	if err != nil || right != want {
		t.Errorf("%d of %d are right, want %d (%v)", right, len(labels), want, err)
	}

	request, _ := os.ReadFile("request.json")
	w := httptest.NewRecorder()
	newHandler(m, limits{maxBody, 1, time.Minute}).ServeHTTP(w, httptest.NewRequest("POST", "/score", bytes.NewReader(request)))
	if !strings.HasPrefix(w.Body.String(), `{"digits":[0,5],"confidences":[`) {
		t.Errorf("request.json got %d %q", w.Code, w.Body)
	}
}
