// Package signals tests convolution, interpolation, covariance and the small products on long vectors, at their
// edges, and under VMap. WEFT_TEST_DEVICE runs the numerical tests on another device. Package lang compares the
// same functions with NumPy's on small arrays of every type.
//
// It has only tests, which may import any package of the module.
package signals
