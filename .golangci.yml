version: "2"

run:
  allow-serial-runners: true
  relative-path-mode: cfg

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - asasalint
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exptostd
    - funlen
    - gocheckcompilerdirectives
    - gochecknoinits
    - gocognit
    - gocritic
    - intrange
    - makezero
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign

  settings:
    funlen:
      lines: 80
      statements: 50
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: var-naming
    depguard:
      # Each folder may import itself and what is listed; cmd may import all. In lax mode the longer prefix wins.
      rules:
        runtime:
          list-mode: lax
          files: ["${base-path}/runtime/**"]
          allow: [mcp-agent/runtime, mcp-agent/testdata]
          deny: &other-folders
            - pkg: mcp-agent
              desc: see the layout in docs/architecture.md
        scripts:
          list-mode: lax
          files: ["${base-path}/scripts/**"]
          allow: [mcp-agent/scripts, mcp-agent/runtime, mcp-agent/testdata]
          deny: *other-folders
        wasm:
          list-mode: lax
          files: ["${base-path}/wasm/**"]
          allow: [mcp-agent/wasm, mcp-agent/scripts, mcp-agent/runtime, mcp-agent/testdata]
          deny: *other-folders
        terminals:
          list-mode: lax
          files: ["${base-path}/terminals/**"]
          allow: [mcp-agent/terminals, mcp-agent/runtime, mcp-agent/testdata]
          deny: *other-folders
        builtins:
          list-mode: lax
          files: ["${base-path}/builtins/**", "!**/builtins/nodejs/**", "!**/builtins/policy/**"]
          allow: [mcp-agent/builtins, mcp-agent/runtime, mcp-agent/testdata]
          deny: *other-folders
        builtins-that-run-scripts:
          list-mode: lax
          files: ["${base-path}/builtins/nodejs/**", "${base-path}/builtins/policy/**"]
          allow: [mcp-agent/builtins, mcp-agent/scripts, mcp-agent/runtime, mcp-agent/testdata]
          deny: *other-folders
        harness:
          list-mode: lax
          files: ["${base-path}/testdata/harness/**"]
          deny: *other-folders
        product:
          list-mode: lax
          files: ["!$test", "!**/testdata/**"]
          deny:
            - pkg: mcp-agent/testdata
              desc: fakes live in tests only
            - pkg: github.com/extism/go-sdk
              desc: it is only an oracle for tests
            - pkg: github.com/xuri/excelize
              desc: its init adds a third to every start, so it is only a rival in the benchmarks
            - pkg: log$
              desc: use log/slog

  exclusions:
    presets: [std-error-handling]
    rules:
      # Tables of cases make tests long, and a test's server has nobody to tell that its client has gone.
      - path: _test\.go$
        linters: [funlen]
      - path: _test\.go$
        linters: [errcheck]
        source: \bw\.Write\(|io\.WriteString\(w,|NewEncoder\(w\)
