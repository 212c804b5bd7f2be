package tune

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/weft/weft/internal/backend/driver"
	"github.com/weft/weft/internal/sys/fault"
)

// Problem is everything that the best parameters depend on. A record applies only to an
// equal problem.
type Problem struct {
	Kernel         string `json:"kernel"`    // the names of the ops that it computes
	Body           string `json:"body"`      // a hash of all that it does
	Arguments      string `json:"arguments"` // types, shapes, strides and reduced axes
	Implementation string `json:"implementation"`
	Device         string `json:"device"`
	Hardware       string `json:"hardware"`
	Generator      string `json:"generator"` // the version of the driver's code generator
}

// Record is the outcome of a search.
type Record struct {
	Problem
	Params         driver.Params `json:"params"`
	DefaultSeconds float64       `json:"default_seconds"`
	TunedSeconds   float64       `json:"tuned_seconds"`
	Trials         int           `json:"trials"`
}

// MaxRecords is the most records that a context or a file can hold.
const MaxRecords = 1 << 16

var errFull = fault.New(fault.Unsupported, "there would be more than the limit of %d tuning records", MaxRecords)

// Context holds the records under one key. It is safe for concurrent use.
type Context struct {
	Key string

	mu      sync.Mutex
	records map[Problem]Record
}

// Find returns the record for a problem, if there is one.
func (c *Context) Find(p Problem) (Record, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, ok := c.records[p]
	return r, ok
}

// Add adds all the records or none. They replace those for the same problems.
func (c *Context) Add(records ...Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := make(map[Problem]bool)
	for _, r := range records {
		if _, known := c.records[r.Problem]; !known {
			fresh[r.Problem] = true
		}
	}
	if len(c.records)+len(fresh) > MaxRecords {
		return errFull
	}
	if c.records == nil {
		c.records = make(map[Problem]Record)
	}
	for _, r := range records {
		c.records[r.Problem] = r
	}
	return nil
}

// Len returns the number of records.
func (c *Context) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.records)
}

// Clear drops every record.
func (c *Context) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.records = nil
}

// Records returns all the records, sorted by their problems, so that a saved file is
// reproducible.
func (c *Context) Records() []Record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.records), func(a, b Record) int {
		return cmp.Or(
			cmp.Compare(a.Hardware, b.Hardware), cmp.Compare(a.Device, b.Device), cmp.Compare(a.Kernel, b.Kernel),
			cmp.Compare(a.Arguments, b.Arguments), cmp.Compare(a.Implementation, b.Implementation),
			cmp.Compare(a.Body, b.Body), cmp.Compare(a.Generator, b.Generator))
	})
}
