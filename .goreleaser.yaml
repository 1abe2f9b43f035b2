# Run by .ci/release, which first writes the folder build.
version: 2
project_name: didwba

builds:
  - main: ./cmd/didwba
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - SECURITY.md
      - CONTRIBUTING.md
      - docs/*
      - {src: build/*, strip_parent: true, dst: share}

nfpms:
  - formats: [deb]
    maintainer: The didwba project
    description: |-
      identities for AI agents on the web
      Makes did:wba identities, keeps their keys in the OS keyring, signs
      requests, and lets any HTTP service authenticate its callers.
    license: Apache-2.0
    section: net
    dependencies: [ca-certificates, systemd | systemd-sysusers]
    suggests: [gnome-keyring]
    scripts:
      postinstall: packaging/postinst
      preremove: packaging/prerm
    contents:
      - {src: packaging/didwba-agentd.service, dst: /usr/lib/systemd/user/}
      - {src: packaging/didwba-gateway.service, dst: /usr/lib/systemd/system/}
      - {src: packaging/didwba-host.service, dst: /usr/lib/systemd/system/}
      - {src: packaging/sysusers.conf, dst: /usr/lib/sysusers.d/didwba.conf}
      - {src: packaging/gateway.default, dst: /etc/default/didwba-gateway, type: config}
      - {src: packaging/host.default, dst: /etc/default/didwba-host, type: config}
      - {src: build/didwba.1.gz, dst: /usr/share/man/man1/}
      - {src: build/didwba.bash, dst: /usr/share/bash-completion/completions/didwba}
      - {src: build/didwba.zsh, dst: /usr/share/zsh/vendor-completions/_didwba}
      - {src: build/didwba.fish, dst: /usr/share/fish/vendor_completions.d/}
      - {src: build/THIRD-PARTY.txt, dst: /usr/share/doc/didwba/}
      - {src: LICENSE, dst: /usr/share/doc/didwba/copyright}
      - {src: README.md, dst: /usr/share/doc/didwba/}
      - {src: docs/*, dst: /usr/share/doc/didwba/docs/}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}+{{ .CommitTimestamp }}.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
