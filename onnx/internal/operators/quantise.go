package operators

var quantisedOps = []op{}

var microsoftQuantisedOps = []op{}
