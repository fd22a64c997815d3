# Read by nfpm in the folder that dist.sh has staged for one platform.
name: drover
arch: ${ARCH}
version: ${DEB_VERSION}
version_schema: none
section: devel
maintainer: The drover project
homepage: https://github.com/drover-cli/drover
description: |-
  durable queue of analyses by AI agents
  Drover has agents analyse many repositories or documents by one committed
  method, unattended, and commits the results to Git.
depends: [git]
recommends: [poppler-utils, poppler-data]
umask: 0o022
contents:
  - { src: bin/, dst: /usr/bin }
  - { src: completions/bash/, dst: /usr/share/bash-completion/completions }
  - { src: completions/zsh/, dst: /usr/share/zsh/vendor-completions }
  - { src: completions/fish/, dst: /usr/share/fish/vendor_completions.d }
  - { src: doc/, dst: /usr/share/doc/drover }
