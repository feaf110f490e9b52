#compdef callsight
# The command itself says what fits, so this knows none of its options.

local -a answers described
local answer program=${${(Q)words[1]}/#\~\//$HOME/}

answers=(${(f)"$($program --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})
[[ $answers[1] != :* ]] || compset -P 1 '--[^=]#='
case $answers[1] in
:files) _files ;;
:directories) _directories ;;
:programs) _command_names -e || _files ;;
*)
	for answer in $answers; do
		described+=("${${${answer%%$'\t'*}//\\/\\\\}//:/\\:}${${answer#*$'\t'}:+:${answer#*$'\t'}}")
	done
	_describe callsight described
	;;
esac
