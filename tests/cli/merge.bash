# For the tests of perfset merge: `load merge`, after `load helper`.
# shellcheck shell=bash
# shellcheck disable=SC2016 # jq has its own variables

# as_rank RANK SIZE ARGUMENT...
as_rank() {
    PMI_RANK=$1 PMI_SIZE=$2 perfset "${@:3}"
}

# counted SIZE RANK...: leaves run.RANK.pset, by stat.
counted() {
    local rank
    for rank in "${@:2}"; do as_rank "$rank" "$1" stat -o run.%r.pset -- true; done
}

# forge <LINES: see forge.py.
forge() {
    perfset record -o template.pset -o /dev/null -- true </dev/null
    python3 "$SOURCE_DIR/tests/cli/forge.py" template.pset
}

# merge ARGUMENT...: leaves all.pset, and its tables in out.json.
merge() {
    perfset merge -o all.pset -o out.json "$@"
}

# merged FILTER: true of out.json.
merged() {
    holds out.json '
        def ranks: .tables.nodes | map(.rank) | sort;
        def node($rank): first(.tables.nodes[] | select(.rank == $rank)) // null;
        def slow: [.tables.nodes[] | select(.slow).rank] | sort;
        def finding($kind): first(.findings[] | select(.kind == $kind)) // null;
        def balance($name): first(.tables.metric_balance[] | select(.metric == $name)) // null;
        def function($name): first(.tables.function_balance[] | select(.function == $name)) // null;
        def left_out: .tables.left_out | map([.cause, .ranks, .file]);
        def warns($text): any(.task.warnings[]; contains($text));
        def is($wanted): within($wanted; 1e-6);'"
        $1"
}
