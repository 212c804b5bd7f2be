// Package control tests Scan, While and Cond as a user sees them: their values against Go loops of
// eager ops, their errors, what they launch and allocate, and how they end.
//
// It has only tests, which may import any package of the module.
package control
