// Package formattest has the tests that keep what users have stored readable and current.
//
// Each folder of testdata holds what the release at that commit wrote. Never edit
// one to make a test pass: users have the same files. To add a release, run
//
//	go test ./internal/formattest ./cmd/drover-fleet -run TestRecord -record COMMIT
package formattest
