//go:build ruleguard

// Package lint has the project's own rules for gocritic: one thing to a statement.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

func errorChain(m dsl.Matcher) {
	m.Match(
		`if $err == nil { $*_; $err = $_; $*_ }`,
		`if $err == nil { $*_; $*_, $err = $_; $*_ }`,
		`if $_; $err == nil { $*_; $err = $_; $*_ }`,
		`if $_; $err == nil { $*_; $*_, $err = $_; $*_ }`,
	).Where(m["err"].Type.Is("error")).Report("return on the first error, instead of chaining on err == nil")
}

func effectInHeader(m dsl.Matcher) {
	m.Match(`if $x = $_; $_ { $*_ }`, `if $x = $_; $_ { $*_ } else { $*_ }`).
		Where(!m["x"].Type.Is("error")).
		Report("assign before the if")
	m.Match(
		`if $_($*_); $_ { $*_ }`,
		`if $_++; $_ { $*_ }`,
		`if $_--; $_ { $*_ }`,
		`if $_ += $_; $_ { $*_ }`,
		`for $_($*_); $_; { $*_ }`,
	).Report("give the side effect a statement of its own")
}
