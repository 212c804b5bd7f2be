package tile

// group is some sinks that one pass over the scores computes. It is part of a [sweep] or of [bands].
type group struct {
	*region
	writer  writer
	sinks   []*sink
	outputs []output
	read    []node // the result of sources, or nil
}

// writer is what a group is part of.
type writer interface {
	// leaves returns what the pass reads from memory.
	leaves() []*term
	// write adds the pass to the new graph, and delivers its outputs.
	write() error
}

// output is a node that a group computes: a sink's result, or what follows from such results.
type output struct {
	node node
	term *term
	dims dims // in the order of its elements
}

func (g *group) add(s *sink) {
	g.sinks, g.read = append(g.sinks, s), nil
	for _, t := range s.results {
		if t != nil {
			g.addOutput(output{t.node, t, t.dims})
		}
	}
}

func (g *group) addOutput(o output) {
	g.outputs, g.groups[o.node], g.read = append(g.outputs, o), g, nil
}

// withdraw leaves the outputs to be computed as they were.
func (g *group) withdraw() {
	for _, o := range g.outputs {
		delete(g.groups, o.node)
	}
}

// stepTerms returns what each tile computes.
func (g *group) stepTerms() (terms []*term) {
	for _, s := range g.sinks {
		terms = append(terms, s.args...)
	}
	return terms
}

// nodesRead returns the nodes of those terms that are leaves.
func nodesRead(terms []*term) []node {
	nodes := make([]node, 0, len(terms)/2)
	for _, t := range terms {
		if t.leaf {
			nodes = append(nodes, t.node)
		}
	}
	return nodes
}

// sources returns the nodes that the pass reads.
func (g *group) sources() []node {
	if g.read == nil {
		g.read = nodesRead(g.writer.leaves())
	}
	return g.read
}

// isNeededBy reports whether a leaf among some terms is known only after the group's pass.
func (g *group) isNeededBy(terms []*term) bool {
	outputs := make([]node, len(g.outputs))
	for i, o := range g.outputs {
		outputs[i] = o.node
	}
	return g.reaches(nodesRead(terms), outputs...)
}

// needs reports whether the pass cannot start before s is known. Although s comes
// later in the graph, it can be an input of another group that computes an input of this one.
func (g *group) needs(s *sink) bool { return g.reaches(g.sources(), s.node) }

// whole returns an emitter for the new graph, whose tile is everything.
func (g *group) whole(like emitter, leaves []*term) *emitter {
	e := like.on(g.out, nil)
	for _, t := range leaves {
		e.values[t] = value{e.Reshape(g.copies[t.node.ID], t.dims.shape()), t.dims}
	}
	return e
}

// deliver has some nodes of the new graph stand for the outputs.
func (g *group) deliver(nodes []node) {
	for i, o := range g.outputs {
		g.copies[o.node.ID] = g.out.Reshape(nodes[i], o.node.Shape)
	}
}
