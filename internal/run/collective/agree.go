package collective

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/weft/weft/internal/lower/fuse"
	"github.com/weft/weft/internal/sys/fault"
)

// identity is what the ranks compare of a turn, and how they speak of it.
type identity struct {
	fingerprint uint64
	description string // of what a rank does
	name        string // of what it waits for the others in
}

// The fingerprints of the turns that are no programs.
const (
	failing = iota
	joining
	closing
)

// identify returns the identity of a plan, which does not depend on devices or on the values of constants.
func identify(plan *fuse.Plan, signature string) identity {
	h, name := sha256.New(), ""
	fmt.Fprintln(h, signature, plan.Inputs)
	for _, step := range plan.Steps {
		fmt.Fprintln(h, step.Buffers, step.Offsets, step.Params)
		if step.Collective == nil {
			fmt.Fprintf(h, "%q\n", step.Kernel.Key())
			continue
		}
		fmt.Fprintf(h, "%v %q\n", *step.Collective, step.Operands[0].Layout.Key)
		if name == "" {
			name = step.Origins[0].Name
		}
	}
	for _, out := range plan.Outputs {
		fmt.Fprintf(h, "%d %d %q\n", out.Buffer, out.Offset, out.Layout.Key)
	}
	if name == "" {
		name = "a call"
	}
	fingerprint := binary.LittleEndian.Uint64(h.Sum(nil))
	return identity{fingerprint, fmt.Sprintf("calls program %08x on %s", uint32(fingerprint), signature), name}
}

// motion is what a rank asks a turn for.
type motion struct {
	identity
	group, common uint64
	failure       error // that keeps it from taking part
}

// A ballot has each field and then its complement, so that merging ballots by the
// least of each word shows whether any field differs.
const (
	turnField = iota
	groupField
	fingerprintField
	commonField
	fields

	ballotSize = 16 * fields
)

// agree returns once every rank has asked for the same, or else fails on all of them.
func (w *World) agree(ctx context.Context, number uint64, m motion) (Turn, error) {
	if w.size == 1 {
		return Turn{Alike: true}, m.failure
	}
	if m.failure != nil {
		m.identity = identity{failing, "fails: " + m.failure.Error(), "a call that failed here"}
	}
	differs, err := w.vote(ctx, [fields]uint64{number, m.group, m.fingerprint, m.common})
	switch {
	case err != nil && m.failure != nil:
		return Turn{}, w.shatter(m.failure)
	case err != nil:
		return Turn{}, w.shatter(fmt.Errorf("before %s: %w", m.name, err))
	case differs[turnField]:
		return Turn{}, w.shatter(fault.New(ErrMismatch, "the ranks have made different numbers of calls, as some were made at the same time as others"))
	case differs[fingerprintField]:
		return Turn{}, w.dissent(ctx, m)
	case m.failure != nil:
		return Turn{}, m.failure
	case differs[groupField]:
		return Turn{}, fault.New(ErrMismatch, "the ranks call on different groups")
	}
	return Turn{Number: number, Alike: !differs[commonField]}, nil
}

// vote reports which of the fields are not the same on every rank.
func (w *World) vote(ctx context.Context, values [fields]uint64) (differs [fields]bool, err error) {
	mine, theirs, order := w.ballots[0][:], w.ballots[1][:], binary.LittleEndian
	for i, v := range values {
		order.PutUint64(mine[16*i:], v)
		order.PutUint64(mine[16*i+8:], ^v)
	}
	for _, h := range w.hops {
		if h.sends {
			w.send(h.rank, mine)
		}
		if h.receives {
			w.receive(h.rank, theirs)
		}
		if err := w.carry(ctx); err != nil {
			return differs, err
		}
		for at := 0; h.receives && at < ballotSize; at += 8 {
			order.PutUint64(mine[at:], min(order.Uint64(mine[at:]), order.Uint64(theirs[at:])))
		}
	}
	for i := range differs {
		differs[i] = order.Uint64(mine[16*i:]) != ^order.Uint64(mine[16*i+8:])
	}
	return differs, nil
}

// dissent returns the error that says what the ranks do, when that is not the same.
func (w *World) dissent(ctx context.Context, m motion) error {
	const longest, mostShown = 1024, 4
	all := make([]byte, w.size*longest)
	copy(all[w.rank*longest:][:longest], m.description)
	if err := w.gather(ctx, all, func(rank int) int { return rank * longest }); err != nil {
		return w.shatter(err)
	}
	if m.failure != nil {
		return m.failure
	}
	var seen, lines []string
	for rank := 0; rank < w.size && len(lines) < mostShown; rank++ {
		if does := string(bytes.TrimRight(all[rank*longest:][:longest], "\x00")); !slices.Contains(seen, does) {
			seen, lines = append(seen, does), append(lines, fmt.Sprintf("rank %d %s", rank, strings.ToValidUTF8(does, "")))
		}
	}
	return fault.New(ErrMismatch, "the ranks disagree: %s", strings.Join(lines, "; "))
}
