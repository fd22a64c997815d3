// Package formattest has the tests that keep what users have stored readable and current.
// docs/formats.md describes its fixtures, and how to record them for a release.
package formattest
