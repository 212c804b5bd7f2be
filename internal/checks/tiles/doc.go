// Package tiles tests, from outside, the products that are reduced a tile at a time, such as attention:
// their results, their memory, and what they skip.
package tiles
