// Package conformance has only tests. They hold every harness to the same promises, with the real
// agent CLIs and a scripted model on loopback. Those that start a CLI are skipped under -short.
package conformance
