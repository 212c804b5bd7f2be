// Serve recognises handwritten digits over HTTP, with an ONNX model that is part of its binary.
// Each row of a request is the 64 pixels of an image.
//
//	CGO_ENABLED=0 go build ./examples/serve && ./serve
//	curl -d @examples/serve/request.json http://127.0.0.1:8080/score
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/weft/weft"
)

// config is what the command line sets.
type config struct {
	addr   string
	memory int64
	limits
}

func main() {
	var c config
	flag.StringVar(&c.addr, "addr", "127.0.0.1:8080", "the `address` to listen on")
	flag.Int64Var(&c.memory, "memory", 256<<20, "the most `bytes` that arrays may take")
	flag.Int64Var(&c.maxBody, "max-body", 1<<20, "the most `bytes` in a request")
	flag.IntVar(&c.workers, "workers", runtime.GOMAXPROCS(0), "how many requests are scored at once")
	flag.DurationVar(&c.timeout, "timeout", 2*time.Second, "the longest that a request may take")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: serve [flags]")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 0 {
		flag.Usage()
		os.Exit(2)
	}
	if c.memory <= 0 || c.maxBody <= 0 || c.workers <= 0 || c.timeout <= 0 {
		fmt.Fprintln(os.Stderr, "-memory, -max-body, -workers and -timeout must be positive")
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	if err := run(ctx, c); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c config) error {
	rt, err := weft.Open(weft.WithMemoryLimit(c.memory))
	if err != nil {
		return err
	}
	defer rt.Close()
	m, err := loadModel(ctx, rt, digitsModel)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.addr)
	if err != nil {
		return err
	}
	log.Printf("scoring rows of %d pixels at http://%v/score", m.features, listener.Addr())
	return serve(ctx, listener, newHandler(m, c.limits), c.timeout)
}

// serve answers requests until ctx ends, and then finishes those that have begun.
func serve(ctx context.Context, listener net.Listener, handler http.Handler, timeout time.Duration) error {
	server := &http.Server{Handler: handler, ReadTimeout: timeout, WriteTimeout: 2 * timeout, IdleTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return server.Shutdown(context.Background()) // which the server's timeouts bound
	}
}
