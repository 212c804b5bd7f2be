package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/arrayio"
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
		{"POST", "/score", text(`{"rows": [[3e38, 2, 3, 4]]}`), 422, "unsupported value"},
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

func TestWeightsAreCheckedAtTheStart(t *testing.T) {
	ctx, rt, path := t.Context(), testrt.Open(t), filepath.Join(t.TempDir(), "demo.safetensors")
	for want, w2 := range map[string]*weft.Array{"w2 must be": rt.Ones(weft.Float32, 3), "matmul": rt.Ones(weft.Float32, 5, 3)} {
		if err := writeDemo(ctx, rt, path); err != nil {
			t.Fatal(err)
		}
		if _, err := loadModel(ctx, rt, path); err != nil {
			t.Fatal(err)
		}
		w, _ := arrayio.LoadAll(ctx, rt, path)
		w["w2"] = w2
		if err := arrayio.SaveAll(ctx, path, w); err != nil {
			t.Fatal(err)
		}
		if _, err := loadModel(ctx, rt, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
