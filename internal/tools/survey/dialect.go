package survey

import (
	"bytes"
	"slices"
)

// dialect is a language that shares an extension with a commoner one, and how its lines begin.
type dialect struct {
	language string
	starts   []string
}

// dialectsOf lists the other languages of an extension, in the order in which to try them.
func dialectsOf(extension string) []dialect {
	objectiveC := dialect{"Objective-C", []string{"@interface", "@implementation", "@protocol", "@import", "#import "}}
	switch extension {
	case ".h":
		return []dialect{objectiveC, {"C++", []string{
			"template <", "template<", "namespace ", "using namespace ", "public:", "private:", "std::",
			"#include <string>", "#include <vector>", "#include <memory>", "#include <cstd", "#include <iostream>",
		}}}
	case ".m":
		return []dialect{objectiveC, {"MATLAB", []string{"%", "function ", "classdef ", "end\n", "end\r"}}}
	case ".v":
		return []dialect{
			{"Coq", []string{"Require ", "From ", "Extraction ", "Theorem ", "Lemma ", "Definition ", "Qed."}},
			{"V", []string{"fn ", "pub fn "}},
		}
	case ".pl":
		return []dialect{{"Prolog", []string{":- "}}}
	case ".fs":
		return []dialect{{"GLSL", []string{"#version ", "uniform ", "varying "}}}
	case ".ts":
		return []dialect{{"XML", []string{"<!DOCTYPE TS>", "<TS "}}}
	case ".cls":
		return []dialect{{"TeX", []string{`\NeedsTeXFormat`, `\ProvidesClass`}}, {"Visual Basic", []string{"Attribute VB_"}}}
	case ".d":
		return []dialect{{"D", []string{"module ", "import "}}}
	case ".t":
		return []dialect{{"Perl", []string{"use strict", "use warnings", "use Test"}}}
	}
	return nil
}

// dialectOf names the language of a file whose extension has several, or nothing for the usual one.
func dialectOf(extension string, head []byte) string {
	for _, d := range dialectsOf(extension) {
		for line := range bytes.Lines(head) {
			line = bytes.TrimLeft(line, " \t")
			if slices.ContainsFunc(d.starts, func(start string) bool { return bytes.HasPrefix(line, []byte(start)) }) {
				return d.language
			}
		}
	}
	return ""
}
