version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gosec
    - intrange
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    # The import rules of docs/architecture.md. In each folder, all of this module is denied
    # but for the listed packages. Tests may import anything.
    depguard:
      rules:
        did:
          list-mode: lax
          files: ["${base-path}/did/**", "!$test"]
          deny: &module [{pkg: github.com/didwba/didwba, desc: imports run downward only}]
          allow:
            - github.com/didwba/didwba/did
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
        resolver:
          list-mode: lax
          files: ["${base-path}/resolver/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/resolver
        signer:
          list-mode: lax
          files: ["${base-path}/signer/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/resolver
            - github.com/didwba/didwba/signer
        verifier:
          list-mode: lax
          files: ["${base-path}/verifier/**", "!$test", "!${base-path}/verifier/verifiertest/**"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/resolver
            - github.com/didwba/didwba/verifier
        verifiertest:
          list-mode: lax
          files: ["${base-path}/verifier/verifiertest/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/resolver
            - github.com/didwba/didwba/signer
            - github.com/didwba/didwba/verifier
        agentd:
          list-mode: lax
          files: ["${base-path}/agentd/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/agentd
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/resolver
            - github.com/didwba/didwba/signer
        protocol:
          list-mode: lax
          files: ["${base-path}/protocol/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/protocol
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/client
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/protocol
            - github.com/didwba/didwba/resolver
            - github.com/didwba/didwba/signer
        webagent:
          list-mode: lax
          files: ["${base-path}/webagent/**", "!$test"]
          deny: *module
          allow:
            - github.com/didwba/didwba/did
            - github.com/didwba/didwba/internal
            - github.com/didwba/didwba/protocol
            - github.com/didwba/didwba/verifier
            - github.com/didwba/didwba/webagent
        test-rigs:
          list-mode: lax
          files: ["!$test", "!${base-path}/internal/testenv/**", "!${base-path}/testvectors/**"]
          deny:
            - {pkg: github.com/didwba/didwba/internal/testenv, desc: only tests may use it}
            - {pkg: github.com/didwba/didwba/testvectors, desc: only tests may use it}
        jwx:
          list-mode: lax
          files: ["!$test", "!${base-path}/internal/jose/**"]
          deny: [{pkg: github.com/lestrrat-go/jwx, desc: use internal/jose}]
    gosec:
      excludes:
        - G104 # errcheck does this
        - G304 # opening the file that the user names is the job
        - G703 # likewise
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true # gosec's findings differ between its releases
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path: _test\.go
        linters: [gosec, noctx, bodyclose]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
