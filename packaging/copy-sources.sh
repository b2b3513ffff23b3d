#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# copy-sources.sh FOLDER: makes that folder anew, with what the packages are built from.
set -eu

tree=$(realpath -m "${1:?usage: copy-sources.sh FOLDER}")
cd "$(dirname "$(realpath "$0")")/.."
rm -rf "$tree"
mkdir -p "$tree"
cp -r --parents Makefile Kbuild CHANGELOG.md COPYING dkms.conf include common client server docs \
	packaging tools/cli tools/find-rdma-stack.sh tools/probe-kernel.sh "$tree"
