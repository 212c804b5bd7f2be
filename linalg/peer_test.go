package linalg_test

import "github.com/weft/weft/internal/testkit/numpytest"

var python = numpytest.Eval
