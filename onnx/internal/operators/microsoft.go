package operators

var microsoftOps = []op{}
