version: "2"
run:
  build-tags: [crashpoints]
  timeout: 20m
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, lll, misspell, nolintlint, revive, rowserrcheck, unconvert, usetesting, wrapcheck]
  settings:
    # The layers, from the top: ui, backend, app, engine, tools, workspace, sys, model.
    depguard:
      rules:
        ui:
          list-mode: lax
          files: ["**/internal/ui/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: use app.Backend; each main.go chooses the backend}
        fleet:
          list-mode: lax
          files: ["**/internal/backend/fleet/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/backend/local, desc: what backends share belongs in app}
        backend:
          list-mode: lax
          files: ["**/internal/backend/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
        app:
          list-mode: lax
          files: ["**/internal/app/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
        engine:
          list-mode: lax
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/app, desc: imports point down}
        tools:
          list-mode: lax
          files: ["**/internal/tools/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/app, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/engine, desc: imports point down}
        workspace:
          list-mode: lax
          files: ["**/internal/workspace/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/app, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/engine, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/tools, desc: imports point down}
        sys:
          list-mode: lax
          files: ["**/internal/sys/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/app, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/engine, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/tools, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/workspace, desc: imports point down}
        model:
          list-mode: lax
          files: ["**/internal/model/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/ui, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/backend, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/app, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/engine, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/tools, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/workspace, desc: imports point down}
            - {pkg: github.com/drover-cli/drover/internal/sys, desc: imports point down}
        temporal:
          list-mode: lax
          files: ["$all", "!**/internal/backend/fleet/**", "!**/cmd/drover-fleet/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: only drover-fleet links Temporal}
            - {pkg: github.com/drover-cli/drover/internal/backend/fleet, desc: only drover-fleet links Temporal}
        testutil:
          list-mode: lax
          files: ["$all", "!**/internal/testutil/**", "!**/bench/**", "!$test"]
          deny:
            - {pkg: github.com/drover-cli/drover/internal/testutil, desc: for tests only}
    gocritic:
      enabled-checks: [ruleguard]
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/internal/testutil/lint/rules.go
    lll:
      line-length: 120
    # An error is wrapped where it enters drover, with what was being done.
    wrapcheck:
      ignore-package-globs: [github.com/drover-cli/drover/*]
      extra-ignore-sigs: [context.Cause(, workflow.NewContinueAsNewError(, workflowcontext.Context).Err(, (context.Context).Err(, errgroup.Group).Wait(, cmp.Or]
    errcheck:
      # A terminal that has gone away must not stop the work, and a file that
      # was only read has nothing to lose at Close. Writers check Close themselves.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    usetesting:
      os-setenv: false
  exclusions:
    rules:
      - linters: [wrapcheck]
        path: _test\.go$
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)$'
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
