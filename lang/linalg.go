package lang

// solvers has the functions of numpy.linalg that rest on elimination.
var solvers = table{}
