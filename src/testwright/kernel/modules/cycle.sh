#!/bin/sh
# Usage: cycle.sh MODULE...
# Loads /modules/MODULE.ko in the order given and unloads them in reverse, three times over.
# Prints KTAP. A module that this kernel does not have is skipped.
count=0 status=0 refused=" "

report() {
	count=$((count + 1))
	echo "$1 $count $2"
	[ "$1" = ok ] || status=1
}

attempt() {
	step="$1 $2$again"
	case $refused in
	*" $2 "*) report ok "$step # SKIP it failed before" ;;
	*)
		if [ ! -e "/modules/$2.ko" ]; then
			report ok "$step # SKIP no such module"
		elif "$3" "/modules/$2.ko"; then
			report ok "$step"
		else
			refused="$refused$2 "
			dmesg -c | tail -n 5 | sed 's/^/# /'
			report "not ok" "$step"
		fi
		;;
	esac
}

remove() {
	name=${1##*/}
	rmmod "${name%.ko}"
}

reversed=
for module; do reversed="$module $reversed"; done

# A guest that replays a finding has loaded them already.
read -r loaded < /proc/modules
[ -z "$loaded" ] || for module in $reversed; do rmmod "$module" 2> /dev/null; done

dmesg -c > /dev/null
echo "KTAP version 1"
echo "1..$((6 * $#))"
for again in "" " a second time" " a third time"; do
	for module; do attempt load "$module" insmod; done
	for module in $reversed; do attempt unload "$module" remove; done
done
exit $status
