package operators

var classicalOps = []op{}
