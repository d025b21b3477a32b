version: "2"

run:
  build-tags: [agents, local]

linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    misspell:
      ignore-rules: [cancelled, signins]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
