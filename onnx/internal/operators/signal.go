package operators

var signalOps = []op{}

var trainingOps = []op{}
