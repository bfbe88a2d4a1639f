# shellcheck shell=bash
# Completion for lrec and lrec-analyze. It works without the bash-completion package too.

_lrec() {
	local line=${COMP_LINE:0:COMP_POINT} words=() starts=() i word rest

	# Bash splits words at = and :, so join those that have no space between them.
	for ((i = 0; i <= COMP_CWORD; i++)); do
		if ((i == 0)) || [[ $line == [[:space:]]* ]]; then
			words+=("") starts+=("$i")
			line=${line#"${line%%[![:space:]]*}"}
		fi
		words[-1]+=${line:0:${#COMP_WORDS[i]}}
		line=${line:${#COMP_WORDS[i]}}
	done

	# Readline replaces only $2, the end of the last word.
	local kept=${words[-1]%"$2"}
	COMPREPLY=()
	while IFS=$'\t' read -r word rest; do
		case $word in
		:files*)
			compopt -o default 2>/dev/null
			;;
		:command*)
			i=${starts[${word#* }]}
			if declare -F _command_offset >/dev/null; then
				_command_offset "$i"
			elif ((i == COMP_CWORD)); then
				mapfile -t COMPREPLY < <(compgen -c -- "$2")
			else
				compopt -o default 2>/dev/null
			fi
			;;
		*) COMPREPLY+=("${word#"$kept"}") ;;
		esac
	done < <("@LIBEXECDIR@/candidates" "${words[@]}")
}

complete -F _lrec lrec lrec-analyze
