# Completion for perfset in bash. perfset itself knows the words: see `perfset --complete`.
# shellcheck shell=bash

_perfset() {
    # shellcheck disable=SC2034 # _init_completion sets all four
    local cur prev words cword start request detail word program i
    _init_completion -n =: || return
    program=${words[0]/#\~\//$HOME/}
    {
        IFS= read -r start
        read -r request detail
        while IFS=$'\t' read -r word _; do COMPREPLY+=("$(printf %q "$word")"); done
    } < <("$program" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)

    local whole=$cur
    cur=${cur#"$start"}
    case $request in
    command)
        # COMP_WORDS is split at = and :, so the command may start later there.
        word=$(printf %s "${words[@]:0:detail}")
        for ((i = 0; ${#word} > 0 && i < COMP_CWORD; i++)); do word=${word#"${COMP_WORDS[i]}"}; done
        _command_offset "$i"
        return
        ;;
    files) _filedir "$detail" ;;
    pids) _pids ;;
    esac

    # Readline replaces only what follows the last = or :.
    local kept=${whole%"${whole##*["${COMP_WORDBREAKS//[^=:]/}"]}"}
    for i in "${!COMPREPLY[@]}"; do
        word=$start${COMPREPLY[i]}
        COMPREPLY[i]=${word#"$kept"}
    done
} && complete -F _perfset perfset
