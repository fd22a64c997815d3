// Package crash names the instants around every durable write and outside
// effect. In a build with the crashpoints tag a test can kill the process at
// any of them; in every other build a point costs nothing.
package crash
