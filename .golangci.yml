version: "2"
run:
  build-tags: [kafka, deploy]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, modernize, nilerr, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {path: _test\.go, linters: [modernize], text: stringsbuilder} # a test's few short strings
formatters:
  enable: [gofmt]
