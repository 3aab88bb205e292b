#compdef perfset
# Completion for perfset in zsh. perfset itself knows the words: see `perfset --complete`.

local -a lines choices request
local line
lines=("${(@f)$(${~${(Q)words[1]}} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
request=(${=lines[2]})
compset -p $#lines[1]

for line in "${(@)lines[3,-1]}"; do
    choices+=("${${${line%%$'\t'*}//\\/\\\\}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}")
done
# The space after a word gives way to a comma, so that a list can go on.
(( $#choices )) && _describe -t values value choices -S ' ' -r ', \t' && return

case $request[1] in
(command)
    shift $request[2] words
    (( CURRENT -= request[2] ))
    _normal
    ;;
(files) _files -g "*${request[2]:+.($request[2])}(-.)" ;;
(pids) _pids ;;
(*) return 1 ;;
esac
