version: "2"
run:
  build-tags: [kafka, deploy]
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, intrange, misspell, modernize, nilerr, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
