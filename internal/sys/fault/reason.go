package fault

import (
	"strconv"
	"strings"
)

// Reason is a mistake, other than a bad index, that only the values of an array reveal. A kernel
// reports one as a code, which has the reason above [DetailBits] bits of a number for its message.
type Reason uint8

// DetailBits is how many bits of a code hold its number, which has a sign.
const DetailBits = 56

// The reasons.
const (
	TooManyResults Reason = iota + 1
	NegativeBin
	RangeNotFinite
	RangeReversed
	BinsTooNarrow
	EdgesFall
	PointsFall
	ZeroPeriod
	NegativeWeight
	FrequencyNotWhole
	WeightsSumToZero
	ZeroStep
	NoSteps
	IntegerOverflow
	NegativePower
	WindowWraps
	NoSuchRow
	NoSuchClass
	NotProbability
	LengthOutsideSteps
	LengthOutsideKeys
	WindowsLeaveGaps
	MatrixNotFinite
	MatrixSingular
	MatrixIndefinite
	MatrixNotConverged
	RightSideNotFinite
)

// reasons has the kind and the message of each, in which # stands for the number.
var reasons = [...]struct {
	kind error
	text string
}{
	TooManyResults:     {Shape, "there are # results, which is more than the size that was stated"},
	NegativeBin:        {Index, "a negative number has no bin to be counted in"},
	RangeNotFinite:     {Argument, "the range of a histogram is not finite; if the data has a NaN or an infinity, give a range"},
	RangeReversed:      {Argument, "the range of a histogram ends before it starts"},
	BinsTooNarrow:      {Argument, "the range of a histogram cannot be cut into # bins whose edges are finite and differ"},
	EdgesFall:          {Argument, "the edges of a histogram's bins must not decrease"},
	PointsFall:         {Argument, "the points to interpolate between must not decrease or be NaN; sort them first"},
	ZeroPeriod:         {Argument, "the period must not be zero"},
	NegativeWeight:     {Argument, "the weights of observations must not be negative"},
	FrequencyNotWhole:  {Argument, "frequency weights must be whole numbers"},
	WeightsSumToZero:   {Argument, "the weights of the observations sum to zero"},
	ZeroStep:           {Argument, "the step of a range is zero"},
	NoSteps:            {Argument, "the loop on line # took no steps, so a variable that only it assigns has no value; assign that before the loop"},
	IntegerOverflow:    {DType, "an integer that a loop computed does not fit in # bits; use a float, or a wider type"},
	NegativePower:      {DType, "an integer was raised to a negative power that a loop computed; make the base a float"},
	WindowWraps:        {Index, "a slice starts before the beginning of its axis"},
	NoSuchRow:          {Index, "the table of embeddings has no row #"},
	NoSuchClass:        {Index, "the target # is neither a class nor the index to ignore"},
	NotProbability:     {Argument, "the inputs and targets of a binary cross-entropy must be from 0 to 1"},
	LengthOutsideSteps: {Index, "a sequence's length is #, which is negative or more than the input's number of steps"},
	LengthOutsideKeys:  {Index, "attention was given a length that is negative, or beyond the # positions of its keys"},
	WindowsLeaveGaps:   {Argument, "some sample is under no window, or only where that is 0, so it cannot be recovered; use a shorter hop, or centred frames"},
	MatrixNotFinite:    {NotFinite, "matrix # of the batch has a NaN or an infinity"},
	MatrixSingular:     {Singular, "matrix # of the batch is singular"},
	MatrixIndefinite:   {NotPositiveDefinite, "matrix # of the batch is not positive definite"},
	MatrixNotConverged: {NoConvergence, "the iteration did not converge for matrix # of the batch"},
	RightSideNotFinite: {NotFinite, "right-hand side # of the batch has a NaN or an infinity"},
}

func (r Reason) err(detail int64) error {
	return New(reasons[r].kind, "%s", strings.Replace(reasons[r].text, "#", strconv.FormatInt(detail, 10), 1))
}
