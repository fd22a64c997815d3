version: "2"
run:
  build-tags: [crashpoints]
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, errorlint, gocritic, misspell, nolintlint, revive, rowserrcheck, unconvert, usetesting]
  settings:
    errcheck:
      # A terminal that has gone away must not stop the work, and a file that
      # was only read has nothing to lose at Close. Writers check Close themselves.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    usetesting:
      os-setenv: false
  exclusions:
    rules:
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
