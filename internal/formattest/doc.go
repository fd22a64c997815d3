// Package formattest has the tests that keep what users have stored readable.
package formattest
