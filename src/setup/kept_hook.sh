# The hook that was here is now @NAME@.agentnote-backup, and runs first. It may go by its own name, or
# look for files beside itself. So it runs from a folder of links that looks as this one did.
hooks=$(CDPATH='' cd -P -- "${0%/*}" && pwd)
first=$hooks/@NAME@.agentnote-backup
view=$hooks.agentnote
# shellcheck disable=SC3013 # POSIX has had -ef and -nt since 2024, and dash and bash for long before.
if [ -x "$first" ] && { [ -d "$view" ] || { mkdir "$view" && echo '*' >"$view/.gitignore"; }; }; then
	for file in "$hooks"/* "$hooks"/.[!.]*; do
		name=${file##*/}
		link=$view/${name%.agentnote-backup}
		if [ ! -e "$file" ] || [ -e "$file.agentnote-backup" ]; then continue; fi
		case $name in
		*.sample | .gitignore) ;;
		*.agentnote-backup)
			[ "$link" -ef "$file" ] && continue
			rm -f "$link"
			{ [ ! -L "$file" ] && ln "$file" "$link"; } || cp -P "$file" "$link"
			;;
		*)
			[ -e "$link" ] && [ ! "$file" -nt "$link" ] && continue
			rm -rf "$link"
			ln -s "$file" "$link"
			;;
		esac
	done
	[ -x "$view/@NAME@" ] && first=$view/@NAME@
fi 2>/dev/null
