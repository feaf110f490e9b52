# shellcheck shell=bash
# The command itself says what fits, so this knows none of its options.

# Splits the line before the cursor into the caller's `words`, without their quotes, and expands
# nothing. Sets `quote` to one that is open, and `kept` to how much of the last word bash keeps.
_callsight_split() {
	local line=${COMP_LINE:0:COMP_POINT} at char word='' begun='' before_quote=0

	for ((at = 0; at < ${#line}; at++)); do
		char=${line:at:1}
		if [[ $char == \\ && (! $quote || $quote${line:at+1:1} == \"[\\\"\$\`]) ]]; then
			at=$((at + 1))
			word+=${line:at:1}
		elif [[ $char == "$quote" ]]; then
			quote=''
		elif [[ $quote ]]; then
			word+=$char
		elif [[ $char == [\'\"] ]]; then
			quote=$char before_quote=${#word}
		elif [[ $char == [[:space:]] ]]; then
			[[ ! $begun ]] || words+=("$word")
			word='' begun='' kept=0
			continue
		else
			word+=$char
			[[ $COMP_WORDBREAKS != *"$char"* ]] || kept=${#word}
			[[ $char != @ || $kept -ne ${#word} ]] || kept=$((kept - 1))
		fi
		begun=yes
	done
	words+=("$word")
	[[ ! $quote ]] || kept=$before_quote
}

_callsight() {
	local words=() quote='' kept=0 answers=() answer special

	_callsight_split
	mapfile -t answers < <("${1/#\~\//"$HOME"/}" --complete "${words[@]:1}" 2>/dev/null)

	COMPREPLY=()
	case ${answers[0]-} in
	:files) compopt -o default ;;
	:directories) compopt -o dirnames ;;
	:programs)
		compopt -o default
		[[ ${words[-1]} == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "${words[-1]:kept}")
		;;
	*)
		for answer in "${answers[@]}"; do
			answer=${answer%%$'\t'*}
			answer=${answer:kept}
			case $quote in
			\') answer=${answer//\'/\'\\\'\'} ;;
			\") for special in \\ \" \$ \`; do answer=${answer//"$special"/"\\$special"}; done ;;
			*) [[ ! $answer ]] || printf -v answer %q "$answer" ;;
			esac
			COMPREPLY+=("$answer")
		done
		;;
	esac
}

complete -F _callsight callsight
