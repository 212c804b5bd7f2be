package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/weft/weft"
)

// limits keep one request from taking what the others need.
type limits struct {
	maxBody int64
	workers int
	timeout time.Duration
}

type scorer struct {
	limits
	model *model
	busy  chan struct{} // holds a token for each request that is being scored
}

func newHandler(m *model, l limits) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /score", http.MaxBytesHandler(&scorer{l, m, make(chan struct{}, l.workers)}, l.maxBody))
	return mux
}

var errMalformed = errors.New("malformed request")

func (s *scorer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, err := s.answer(r)
	if err != nil {
		code := status(err)
		if code == http.StatusInternalServerError {
			log.Print(err)
		}
		http.Error(w, err.Error(), code)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(append(reply, '\n')) // if this fails, there is no one left to tell
}

func (s *scorer) answer(r *http.Request) ([]byte, error) {
	timeout := s.timeout
	if text := r.URL.Query().Get("timeout"); text != "" {
		asked, err := time.ParseDuration(text)
		if err != nil || asked <= 0 {
			return nil, fmt.Errorf("%w: the timeout must be a positive duration such as 50ms", errMalformed)
		}
		timeout = min(timeout, asked)
	}
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()

	// Reading comes before taking a turn, so that a slow client holds up no one.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	values, err := parse(body, s.model.features)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errMalformed, err)
	}
	found, err := s.model.score(ctx, values)
	if err != nil {
		return nil, err
	}
	return json.Marshal(found)
}

// parse returns a request's rows, end to end.
func parse(body []byte, features int) (values []float32, err error) {
	var request struct{ Rows [][]number }
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, err
	}
	if len(request.Rows) == 0 {
		return nil, errors.New(`there are no "rows"`)
	}
	for i, row := range request.Rows {
		if len(row) != features {
			return nil, fmt.Errorf("row %d has %d numbers, not %d", i, len(row), features)
		}
		for _, v := range row {
			values = append(values, float32(v))
		}
	}
	return values, nil
}

// number refuses null, which would otherwise be scored as 0.
type number float32

func (n *number) UnmarshalJSON(text []byte) error {
	v, err := strconv.ParseFloat(string(text), 32)
	if err != nil {
		return fmt.Errorf("%.20s is not a float32", text)
	}
	*n = number(v)
	return nil
}

// statusClientGone is the customary code for a reply that no one will read.
const statusClientGone = 499

func status(err error) int {
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded): // the body came too slowly
		return http.StatusRequestTimeout
	case errors.Is(err, errMalformed):
		return http.StatusBadRequest
	case errors.Is(err, context.Canceled):
		return statusClientGone
	case errors.Is(err, context.DeadlineExceeded):
		return http.StatusGatewayTimeout
	case errors.Is(err, weft.ErrOutOfMemory):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
