#!/usr/bin/env bash
# Builds release archives and their checksums into dist/.
#
#   deploy/release.sh VERSION [OS/ARCH ...]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:?usage: deploy/release.sh VERSION [OS/ARCH ...]}
platforms=("${@:2}")
[ ${#platforms[@]} -gt 0 ] || platforms=({linux,darwin,windows}/{amd64,arm64})

rm -rf dist
for platform in "${platforms[@]}"; do
  name=nullgate_${version}_${platform/\//_}
  mkdir -p "dist/$name"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -pgo=deploy/gateway.pgo -trimpath -ldflags "-s -w -X nullgate/internal/gateway.version=$version" -o "dist/$name/" ./cmd/gateway
  cp -r LICENSE README.md CHANGELOG.md docs "dist/$name"
  case $platform in
  windows/*) (cd dist && zip -qr "$name.zip" "$name") ;;
  *) tar -czf "dist/$name.tar.gz" -C dist "$name" ;;
  esac
  rm -r "dist/$name"
done
cd dist
shasum -a 256 nullgate_* >checksums.txt
cat checksums.txt
