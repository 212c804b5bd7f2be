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

// identity says what a rank is about to do. The ranks compare the fingerprints, and the
// texts go into error messages.
type identity struct {
	fingerprint uint64
	description string // follows "rank 3", as in "makes a group"
	name        string // follows "before", as in "the making of a group"
}

// The fingerprints of the turns that run no program.
const (
	failingTurn = iota
	joiningTurn
	closingTurn
	listingTurn
)

// identify returns the identity of a plan. It does not depend on devices or on the values
// of constants, so it is the same on every rank that runs the same program.
func identify(plan *fuse.Plan, signature string) identity {
	h, name := sha256.New(), ""
	hashOutputs := func(p *fuse.Plan) {
		for _, out := range p.Outputs {
			fmt.Fprintf(h, "%d %d %q\n", out.Buffer, out.Offset, out.Layout.Key)
		}
	}
	fmt.Fprintln(h, signature, plan.Inputs)
	for step := range plan.All {
		fmt.Fprintln(h, step.Buffers, step.Offsets, step.Params)
		if step.Control != nil {
			fmt.Fprintln(h, step.Control, step.Control.Advance, step.Control.Written, step.Control.Carries)
			for _, block := range step.Blocks() {
				fmt.Fprintln(h, len(block.Steps), block.Swaps)
				hashOutputs(block.Plan)
			}
			continue
		}
		if step.Collective == nil {
			fmt.Fprintf(h, "%q\n", step.Kernel.Key())
			continue
		}
		fmt.Fprintf(h, "%v %q\n", *step.Collective, step.Operands[0].Layout.Key)
		if name == "" {
			name = step.Origins[0].Name
		}
	}
	hashOutputs(plan)
	if name == "" {
		name = "a call"
	}
	fingerprint := binary.LittleEndian.Uint64(h.Sum(nil))
	return identity{fingerprint, fmt.Sprintf("calls program %08x on %s", uint32(fingerprint), signature), name}
}

// request is what one rank wants to do in a turn.
type request struct {
	identity
	group, common uint64
	failure       error // why the rank cannot take part, or nil
}

// The fields of a vote. Each is sent as two words: its value, and the complement of that.
const (
	turnField = iota
	groupField
	fingerprintField
	commonField
	fields

	voteSize = 16 * fields
)

// agree returns a turn once every rank has made the same request. Otherwise it fails on all
// of them.
func (w *World) agree(ctx context.Context, number uint64, m request) (Turn, error) {
	if w.size == 1 {
		return Turn{Alike: true}, m.failure
	}
	if m.failure != nil {
		m.identity = identity{failingTurn, "fails: " + m.failure.Error(), "a call that failed here"}
	}
	differs, err := w.vote(ctx, [fields]uint64{number, m.group, m.fingerprint, m.common})
	switch {
	case err != nil && m.failure != nil:
		return Turn{}, w.abort(m.failure)
	case err != nil:
		return Turn{}, w.abort(fmt.Errorf("before %s: %w", m.name, err))
	case differs[turnField]:
		return Turn{}, w.abort(fault.New(ErrMismatch, "the ranks have made different numbers of calls, as some were made at the same time as others"))
	case differs[fingerprintField]:
		return Turn{}, w.describeMismatch(ctx, m)
	case m.failure != nil:
		return Turn{}, m.failure
	case differs[groupField]:
		return Turn{}, fault.New(ErrMismatch, "the ranks call on different groups")
	}
	return Turn{Number: number, Alike: !differs[commonField]}, nil
}

// vote reports which of the values are not the same on every rank.
//
// It is an all-reduce that takes the minimum of each word. The minimum of the complements
// is the complement of the maximum, so every rank learns both the minimum and the maximum
// of each field. The field differs if those do.
func (w *World) vote(ctx context.Context, values [fields]uint64) (differs [fields]bool, err error) {
	mine, theirs, order := w.votes[0][:], w.votes[1][:], binary.LittleEndian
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
		if err := w.swapRound(ctx); err != nil {
			return differs, err
		}
		for at := 0; h.receives && at < voteSize; at += 8 {
			order.PutUint64(mine[at:], min(order.Uint64(mine[at:]), order.Uint64(theirs[at:])))
		}
	}
	for i := range differs {
		differs[i] = order.Uint64(mine[16*i:]) != ^order.Uint64(mine[16*i+8:])
	}
	return differs, nil
}

// describeMismatch gathers what each rank is about to do, and returns an error that lists
// the differences.
func (w *World) describeMismatch(ctx context.Context, m request) error {
	const longest, mostShown = 1024, 4
	all := make([]byte, w.size*longest)
	copy(all[w.rank*longest:][:longest], m.description)
	if err := w.gather(ctx, all, func(rank int) int { return rank * longest }); err != nil {
		return w.abort(err)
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
