package operators

var imageOps = []op{}
