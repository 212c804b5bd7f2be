// Package tiles tests, from outside, the products that are reduced a tile at a time, such as attention:
// their results, their memory, and what they skip. Its tests may import anything.
package tiles
