# For tests of an installed perfset: `load installed`. It is not under the prefix that it was built for.
# shellcheck shell=bash
# shellcheck disable=SC2034 # the test files use these

# shellcheck source=regions.bash
source "$SOURCE_DIR/tests/cli/regions.bash"

strict=(-Wall -Wextra -Wshadow -pedantic -Werror)

setup_file() {
    unset MAKEFLAGS MFLAGS MAKELEVEL
    ROOT=$(mktemp -d)
    make -s -C "$BUILD_DIR" DESTDIR="$ROOT" PYTHON=/usr/bin/python3 manual_pages= install-exec install-data
    chmod a+rx "$ROOT"
    PKG_CONFIG_LIBDIR=$(dirname "$(find "$ROOT" -name perfset.pc)")
    PREFIX=$(dirname "$(find "$ROOT" -name bin)")
    PYTHONPATH=$(realpath "$(dirname "$(find "$ROOT" -name py.typed)")/..")
    export ROOT PREFIX PYTHONPATH PKG_CONFIG_LIBDIR PKG_CONFIG_SYSROOT_DIR=$ROOT LD_LIBRARY_PATH=${PKG_CONFIG_LIBDIR%/*}
    export EXAMPLES=$PREFIX/share/doc/perfset/examples
}

teardown_file() {
    rm -rf "$ROOT"
}

plain_library() {
    ! nm "$BUILD_DIR/libperfset.a" | grep -q 'san_' || skip "the library was built with a sanitizer"
}

need_fortran() {
    [[ -e $PKG_CONFIG_LIBDIR/perfset-fortran.pc ]] || skip "this machine lacks a Fortran compiler"
    FC=$(sed -n 's/^FC = //p' "$BUILD_DIR/Makefile")
}

# exported LIBRARY VERSION: its symbols, without that version.
exported() {
    LC_ALL=C nm -D --defined-only "$LD_LIBRARY_PATH/$1" | awk '$2 != "A" { print $3 }' | sed "s/@@$2\$//"
}

# Runs a command without privilege.
as_user() {
    local as=()
    ((EUID != 0)) || as=(setpriv --reuid=65534 --regid=65534 --clear-groups)
    "${as[@]}" "$@"
}

# The system's, which any user may run.
python() {
    as_user env PATH="$PREFIX/bin:/usr/bin:/bin" python3 "$@"
}

# printed NAME LEAST MOST: $output has the line "NAME: VALUE (exact)".
# shellcheck disable=SC2154 # `run` sets it
printed() {
    awk -v name="$1: " -v least="$2" -v most="$3" 'index($0, name) == 1 {
        split(substr($0, length(name) + 1), words, " ")
        found = words[1] + 0 >= least && words[1] + 0 <= most && words[2] == "(exact)"
    } END { exit !found }' <<<"$output"
}
