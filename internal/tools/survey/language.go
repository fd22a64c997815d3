package survey

import (
	"bytes"
	"path"
	"strings"
	"sync"
)

// Each row is a language and its marks: extensions, whole file names and,
// after "!", interpreters. All are in lower case.
const (
	codeLanguages = `Assembly: .s .asm
Astro: .astro
Batch: .bat .cmd
C: .c .h
C#: .cs
C++: .cc .cpp .cxx .hh .hpp .hxx
Clojure: .clj .cljs .cljc
COBOL: .cob .cbl
Crystal: .cr
CUDA: .cu .cuh
Dart: .dart
Elixir: .ex .exs
Elm: .elm
Erlang: .erl .hrl
F#: .fs .fsx
Fortran: .f .f90 .f95
Go: .go
Groovy: .groovy
Haskell: .hs
HCL: .tf .hcl
Java: .java
JavaScript: .js .jsx .mjs .cjs !node
Julia: .jl
Jupyter: .ipynb
Kotlin: .kt .kts
Lisp: .lisp .el .scm .rkt
Lua: .lua !lua
Nim: .nim
Nix: .nix
Objective-C: .m .mm
OCaml: .ml .mli
Pascal: .pas
Perl: .pl .pm !perl
PHP: .php !php
PowerShell: .ps1 .psm1
Python: .py .pyi .pyx !python
R: .r !rscript
Ruby: .rb .rake gemfile rakefile !ruby
Rust: .rs
Scala: .scala
Shell: .sh .bash .zsh .fish !sh !bash !zsh !dash
Solidity: .sol
SQL: .sql
Starlark: .star .bzl .bazel
Svelte: .svelte
Swift: .swift
TypeScript: .ts .tsx .mts .cts
Verilog: .v .sv
VHDL: .vhd .vhdl
Vim script: .vim
Visual Basic: .vb
Vue: .vue
Zig: .zig`

	otherLanguages = `AsciiDoc: .adoc
CMake: .cmake cmakelists.txt
CSS: .css .scss .sass .less
CSV: .csv .tsv
Dockerfile: dockerfile containerfile .dockerfile
Go module: go.mod go.work
Gradle: .gradle
GraphQL: .graphql .gql
HTML: .html .htm
INI: .ini .cfg .conf .properties
JSON: .json .jsonl .jsonc
Makefile: makefile gnumakefile .mk
Markdown: .md .markdown .mdx
Protocol Buffers: .proto
reStructuredText: .rst
SVG: .svg
TeX: .tex
Text: .txt readme license licence copying notice
TOML: .toml
XML: .xml .xsd .csproj .plist
YAML: .yaml .yml`
)

type language struct {
	name string
	code bool
}

var languages = sync.OnceValue(func() map[string]language {
	byMark := map[string]language{}
	for _, table := range []string{codeLanguages, otherLanguages} {
		for row := range strings.Lines(table) {
			name, marks, _ := strings.Cut(row, ":")
			for mark := range strings.FieldsSeq(marks) {
				byMark[mark] = language{name, table == codeLanguages}
			}
		}
	}
	return byMark
})

// Recognises reports whether a file of this name would be in a known language.
func Recognises(name string) bool { return languageOf(name, nil).name != "" }

func languageOf(name string, head []byte) language {
	name = strings.ToLower(name)
	for _, mark := range []string{name, path.Ext(name), interpreterOf(head)} {
		if known, ok := languages()[mark]; ok {
			return known
		}
	}
	return language{}
}

// interpreterOf returns "!python" for "#!/usr/bin/env python3.12".
func interpreterOf(head []byte) string {
	rest, ok := bytes.CutPrefix(withoutBOM(head), []byte("#!"))
	if !ok {
		return ""
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		if program := path.Base(word); program != "env" && word[0] != '-' {
			return "!" + strings.ToLower(strings.TrimRight(program, "0123456789."))
		}
	}
	return ""
}
