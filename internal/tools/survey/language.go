package survey

import (
	"bytes"
	"path"
	"strings"
	"sync"
)

// Each row is a language and its marks: extensions, whole file names and,
// after "!", interpreters. All are in lower case. One with no marks is known only as a dialect.
const (
	codeLanguages = `Ada: .ada .adb .ads
Apex: .cls .trigger
Assembly: .s .asm .nasm
Astro: .astro
Awk: .awk !awk !gawk
Batch: .bat .cmd
Bicep: .bicep
C: .c .h
C#: .cs .csx .cake
C++: .cc .cpp .cxx .c++ .cppm .hh .hpp .hxx .inl .ipp .ixx .tpp .ino
Clojure: .clj .cljs .cljc .bb
COBOL: .cob .cbl
CoffeeScript: .coffee
Common Lisp: .lisp .lsp .asd
Coq:
Crystal: .cr
CUDA: .cu .cuh
Cython: .pyx .pxd
D:
Dart: .dart
Elixir: .ex .exs
Elm: .elm
Emacs Lisp: .el
Erlang: .erl .hrl .escript !escript
F#: .fs .fsi .fsx
Fortran: .f .for .f77 .f90 .f95 .f03 .f08
GDScript: .gd
Gleam: .gleam
GLSL: .glsl .vert .frag
Go: .go
GraphQL: .graphql .gql
Groovy: .groovy
Haskell: .hs .lhs .hsc
Haxe: .hx
HCL: .tf .tfvars .hcl
HLSL: .hlsl
Java: .java
JavaScript: .js .jsx .mjs .cjs !node
Jsonnet: .jsonnet .libsonnet
Julia: .jl
Jupyter: .ipynb
Kotlin: .kt .kts
Lean: .lean
Lua: .lua .rockspec !lua !luajit
MATLAB:
Nim: .nim
Nix: .nix
Objective-C: .m .mm
OCaml: .ml .mli .mll .mly
Pascal: .pas .dpr
Perl: .pl .pm !perl
PHP: .php .phtml !php
PowerShell: .ps1 .psm1 .psd1 !pwsh
Prolog: .prolog
Protocol Buffers: .proto
PureScript: .purs
Python: .py .pyi .pyw !python
QML: .qml
R: .r !rscript
Racket: .rkt
Razor: .cshtml .razor
Rego: .rego
Ruby: .rb .rake .gemspec .podspec gemfile rakefile podfile vagrantfile !ruby
Rust: .rs
Scala: .scala .sbt
Scheme: .scm .ss
Shell: .sh .bash .zsh .fish .ksh .bats !sh !bash !zsh !dash !ksh !fish !bats
Solidity: .sol
SQL: .sql
Starlark: .star .bzl .bazel .bzlmod
Svelte: .svelte
Swift: .swift
Tcl: .tcl .sdc .xdc !tclsh
Thrift: .thrift
TypeScript: .ts .tsx .mts .cts
V:
Vala: .vala
Verilog: .v .vh .sv .svh
VHDL: .vhd .vhdl
Vim script: .vim .vimrc
Visual Basic: .vb .vbs .bas
Vue: .vue
Zig: .zig`

	// markupLanguages are no code, but a project can be written in them.
	markupLanguages = `CSS: .css .scss .sass .less
HTML: .html .htm .xhtml .erb .eex .heex
TeX: .tex .sty`

	otherLanguages = `AsciiDoc: .adoc .asciidoc
CMake: .cmake cmakelists.txt
CSV: .csv .tsv
Dockerfile: dockerfile containerfile .dockerfile
EJS: .ejs
Go module: go.mod go.work
Gradle: .gradle
Handlebars: .hbs .handlebars
INI: .ini .cfg .conf .properties
Jinja: .j2 .jinja .jinja2
JSON: .json .jsonl .jsonc
M4: .m4
Linker script: .ld .lds
Makefile: makefile gnumakefile makefile.am .mk !make
Markdown: .md .markdown .mdx
Meson: meson.build meson_options.txt
reStructuredText: .rst
SVG: .svg
Text: .txt readme license licence copying notice
TOML: .toml
XML: .xml .xsd .csproj .plist
YAML: .yaml .yml`
)

type language struct {
	name string
	code bool
	// leads says that it competes to be a project's main language.
	leads bool
}

// languages has each language under its marks, and under its name after "=".
var languages = sync.OnceValue(func() map[string]language {
	byMark := map[string]language{}
	for _, table := range []string{codeLanguages, markupLanguages, otherLanguages} {
		for row := range strings.Lines(table) {
			name, marks, _ := strings.Cut(row, ":")
			for _, mark := range append(strings.Fields(marks), "="+name) {
				byMark[mark] = language{name: name, code: table == codeLanguages, leads: table != otherLanguages}
			}
		}
	}
	return byMark
})

// Recognises reports whether a file of this name would be in a known language.
func Recognises(name string) bool { return languageOf(name, nil).name != "" }

func languageOf(name string, head []byte) language {
	// In lower case these are as often scripts.
	if name == "BUILD" || name == "WORKSPACE" {
		return languages()["=Starlark"]
	}
	name = strings.ToLower(name)
	name = strings.TrimSuffix(name, ".in") // A build fills in such a template.
	extension := path.Ext(name)
	for _, mark := range []string{"=" + dialectOf(extension, head), name, extension, interpreterOf(head)} {
		if known, ok := languages()[mark]; ok {
			return known
		}
	}
	return language{}
}

// interpreterOf returns "!python" for "#!/usr/bin/env python3.12".
func interpreterOf(head []byte) string {
	rest, ok := bytes.CutPrefix(head, []byte("#!"))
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
