version: 2
project_name: mcpbridge

builds:
  - main: ./cmd/mcpbridge
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/mcpbridge/mcpbridge/internal/buildinfo.version={{.Version}}"]

archives:
  - files: [LICENSE, README.md, CHANGELOG.md, docs/*, configs/*]

nfpms:
  - formats: [deb]
    description: Puts the tools of any MCP server in Claude's hands
    maintainer: The mcpbridge authors
    license: MIT
    scripts: {postinstall: configs/deb/postinst, postremove: configs/deb/postrm}
    contents:
      - {src: configs/apparmor, dst: /usr/share/mcpbridge/apparmor}
      - {src: configs/mcpbridge.service, dst: /usr/lib/systemd/user/mcpbridge.service}
      - {src: configs/config.schema.json, dst: /usr/share/mcpbridge/config.schema.json}
      - {src: README.md, dst: /usr/share/doc/mcpbridge/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/mcpbridge/CHANGELOG.md}
      - {src: docs/*, dst: /usr/share/doc/mcpbridge/docs/}
      - {src: LICENSE, dst: /usr/share/doc/mcpbridge/copyright}

release:
  disable: true
