#compdef lrec lrec-analyze

local line
local -a described

for line in ${(f)"$("@LIBEXECDIR@/candidates" "${(@Q)words[1,CURRENT-1]}" "$PREFIX")"}; do
	case $line in
	:files*)
		_describe -t values lrec described && return
		compset -p ${#${line#:files }}
		_files
		return
		;;
	:command*)
		shift ${line#* } words
		((CURRENT -= ${line#* }))
		_normal
		return
		;;
	*) described+=("${${line%%$'\t'*}//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}") ;;
	esac
done
_describe -t values lrec described
