package survey

import (
	"path"
	"slices"
	"strings"
)

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// inFolder reports whether any folder above file has one of the lower-case names.
func inFolder(file string, names ...string) bool {
	for folder := range strings.SplitSeq(strings.ToLower(path.Dir(file)), "/") {
		if slices.Contains(names, folder) {
			return true
		}
	}
	return false
}

func isVendored(file string) bool {
	return inFolder(file, "vendor", "_vendor", "vendored", "node_modules", "bower_components",
		"third_party", "third-party", "thirdparty", "3rdparty", ".venv", "site-packages", ".yarn")
}

// isAncillary is true of documentation and examples, which say little of what a project is written in.
func isAncillary(file string) bool {
	top, _, _ := strings.Cut(strings.ToLower(file), "/")
	return slices.Contains([]string{"doc", "docs", "example", "examples", "demo", "demos", "sample", "samples"}, top) ||
		strings.HasPrefix(file, ".") || inFolder(file, "documentation", "javadoc", "testdata", "fixtures")
}

func isTest(file string) bool {
	name := path.Base(file)
	stem := strings.TrimSuffix(name, path.Ext(name))
	return inFolder(file, "test", "tests", "__tests__", "spec", "testdata", "e2e") ||
		strings.HasPrefix(stem, "test_") || stem == "test" || stem == "tests" ||
		hasSuffix(stem, "_test", "_tests", "_spec", "_unittest", ".test", ".spec", "Test", "Tests")
}

func isReadme(file string) bool {
	folder, name := path.Split(strings.ToLower(file))
	stem, _, _ := strings.Cut(name, ".")
	return stem == "readme" && (folder == "" || folder == "docs/" || folder == ".github/")
}

func isLicence(file string) bool {
	folder, name := path.Split(strings.ToLower(file))
	if folder != "" && folder != "licenses/" || languageOf(name, nil).code || strings.HasPrefix(name, ".") {
		return false
	}
	named := strings.Contains(name, "license") || strings.Contains(name, "licence") ||
		strings.HasPrefix(name, "copying") || strings.HasPrefix(name, "copyright")
	return folder != "" || named
}

// ecosystemOf names the package manager or build tool that reads file, if it is a manifest.
func ecosystemOf(file string) string {
	if inFolder(file, "testdata", "fixtures") {
		return ""
	}
	name := path.Base(file)
	switch name {
	case "go.mod", "go.work":
		return "Go"
	case "package.json":
		return "npm"
	case "deno.json", "deno.jsonc":
		return "Deno"
	case "Cargo.toml":
		return "Cargo"
	case "pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile":
		return "Python"
	case "pom.xml":
		return "Maven"
	case "build.gradle", "build.gradle.kts":
		return "Gradle"
	case "build.sbt":
		return "sbt"
	case "Gemfile":
		return "RubyGems"
	case "composer.json":
		return "Composer"
	case "mix.exs":
		return "Mix"
	case "rebar.config":
		return "Rebar"
	case "pubspec.yaml":
		return "Pub"
	case "Package.swift":
		return "SwiftPM"
	case "deps.edn", "project.clj":
		return "Clojure"
	case "dune-project":
		return "Dune"
	case "build.zig":
		return "Zig"
	case "CMakeLists.txt":
		return "CMake"
	case "meson.build":
		return "Meson"
	case "configure.ac":
		return "Autotools"
	case "Makefile", "GNUmakefile":
		return "Make"
	case "MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel":
		return "Bazel"
	case "flake.nix":
		return "Nix"
	case "Dockerfile", "Containerfile", "compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml":
		return "Docker"
	case "Chart.yaml":
		return "Helm"
	}
	switch path.Ext(name) {
	case ".csproj", ".fsproj", ".vbproj":
		return ".NET"
	case ".gemspec":
		return "RubyGems"
	case ".cabal":
		return "Cabal"
	}
	return ""
}

// ciServiceOf names the service that file configures, if any.
func ciServiceOf(file string) string {
	switch file {
	case ".gitlab-ci.yml":
		return "GitLab CI"
	case ".travis.yml":
		return "Travis CI"
	case "Jenkinsfile":
		return "Jenkins"
	case "azure-pipelines.yml":
		return "Azure Pipelines"
	case "bitbucket-pipelines.yml":
		return "Bitbucket Pipelines"
	case "appveyor.yml", ".appveyor.yml":
		return "AppVeyor"
	case ".cirrus.yml":
		return "Cirrus CI"
	case ".drone.yml":
		return "Drone"
	case ".woodpecker.yml", ".woodpecker.yaml":
		return "Woodpecker"
	}
	if path.Dir(file) == ".ci" {
		return "scripts in .ci"
	}
	if !hasSuffix(file, ".yml", ".yaml") {
		return ""
	}
	switch path.Dir(file) {
	case ".github/workflows":
		return "GitHub Actions"
	case ".forgejo/workflows", ".gitea/workflows":
		return "Forgejo or Gitea Actions"
	case ".circleci":
		return "CircleCI"
	case ".buildkite":
		return "Buildkite"
	case ".woodpecker":
		return "Woodpecker"
	case ".builds":
		return "SourceHut"
	}
	return ""
}
