#!/bin/sh
# Builds the archives, the Debian packages and their checksums. `make dist` runs
# it with NFPM, VERSION, PLATFORMS, PROGRAMS and DIST set.
set -eu
umask 022
root=$(pwd)
mkdir -p "$DIST"
dist=$(cd "$DIST" && pwd)
rm -f "$dist"/drover_*.tar.gz "$dist"/drover_*.deb "$dist/checksums.txt"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# A Debian version starts with a digit, and sorts a ~ before the release that it leads to.
case $VERSION in
[0-9]*.*-*-g* | [0-9]*.*-dirty) DEB_VERSION=$(echo "$VERSION" | tr - +) ;;
[0-9]*.*) DEB_VERSION=$(echo "$VERSION" | tr - '~') ;;
*) DEB_VERSION=0.0.0+$(echo "$VERSION" | tr - +) ;;
esac
export DEB_VERSION

# build OS ARCH FOLDER
build() {
  for program in $PROGRAMS; do
    CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -o "$3/$program" \
      -ldflags "-s -w -X $(go list -m)/internal/sys/host.release=$VERSION" "./cmd/$program"
  done
}

# Only this machine's own build can be run to print the completions.
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
build "${host%/*}" "${host#*/}" "$stage/host"
common=$stage/common
mkdir -p "$common/completions/bash" "$common/completions/zsh" "$common/completions/fish" "$common/doc"
for program in $PROGRAMS; do
  "$stage/host/$program" completion bash >"$common/completions/bash/$program"
  "$stage/host/$program" completion zsh >"$common/completions/zsh/_$program"
  "$stage/host/$program" completion fish >"$common/completions/fish/$program.fish"
done
for item in README.md CHANGELOG.md LICENSE docs; do
  if [ -e "$item" ]; then cp -R "$item" "$common/doc"; fi
done

for platform in $PLATFORMS; do
  os=${platform%/*} arch=${platform#*/}
  name=drover_${VERSION}_${os}_$arch
  cp -R "$common" "$stage/$name"
  if [ "$platform" = "$host" ]; then
    cp -R "$stage/host" "$stage/$name/bin"
  else
    build "$os" "$arch" "$stage/$name/bin"
  fi
  tar -C "$stage" -czf "$dist/$name.tar.gz" "$name"
  if [ "$os" = linux ]; then
    (cd "$stage/$name" && ARCH=$arch "$NFPM" package -p deb -f "$root/packaging/nfpm.yaml" -t "$dist/drover_${VERSION}_$arch.deb")
  fi
done

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum drover_*; else shasum -a 256 drover_*; fi >checksums.txt
cat checksums.txt
