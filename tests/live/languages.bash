# For the tests of Java, Node and Go: `load languages`, after helper and record.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has its own variables

LANGUAGES=$SOURCE_DIR/tests/workloads/languages

need() {
    command -v "$1" >/dev/null || skip "this machine lacks $1"
}

with_java() {
    need javac
    cp "$LANGUAGES/Work.java" .
    javac -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -Xlint:all -Werror Work.java
    SOURCE=Work.java PREFIX=Work.
}

with_node() {
    need node
    cp "$LANGUAGES/work.js" .
    SOURCE=work.js PREFIX=
}

# with_go [OPTION...]
with_go() {
    need go
    cp "$LANGUAGES/work.go" .
    GOCACHE=$BATS_FILE_TMPDIR/cache GOFLAGS='' go build "$@" work.go
    SOURCE=work.go PREFIX=main.
}

marked() {
    grep -n "// mark: $1\$" "$SOURCE" | cut -d: -f1
}

# The three functions run one loop, so no compiler favours any, and take turns in rounds of random
# length, which cannot fall into step with the sampling. Their counts are therefore binomial, and from
# 150 samples on, 4.5 standard deviations are passed by chance in one run in 19,000 at most.
has_shares() {
    profiled "def of(\$name): total(\"$PREFIX\" + \$name); (of(\"sixty\") + of(\"thirty\") + of(\"ten\")) as \$all
        | (\$summary.samples * \$all / 100) as \$samples
        | def near(\$name; \$pct): 100 * of(\$name) / \$all | within(\$pct; 4.5 * (\$pct * (100 - \$pct) / \$samples | sqrt));
        \$samples > 150 and near(\"sixty\"; 60) and near(\"thirty\"; 30) and near(\"ten\"; 10) and \$summary.complete_stacks_pct > 90"
}

# waits_in FUNCTION KIND [RESOURCE]: at the line that has its name as a mark.
waits_in() {
    holds out.json "[.tables.wait_sites[] | select(.function == \"$PREFIX$1\" and .line == $(marked "$1") and .kind == \"$2\"
        and .resource == \"${3:-$2}\") | .wait_s] | add > ${LEAST_S:-0.05}"
}

# has_stack REGEX: of its folded stacks.
has_stack() {
    perfset report --format folded | grep -E "$1" >/dev/null
}
