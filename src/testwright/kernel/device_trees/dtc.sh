# Builds dtc or fdtoverlay, in a copy of scripts/dtc. Kbuild would want a configuration for that,
# and so a cross compiler.
set -e
compile="gcc -w -I. -Ilibfdt -DNO_YAML -o $1 $1.c util.c"
[ "$1" = dtc ] || exec $compile libfdt/*.c
bison -o dtc-parser.tab.c --defines=dtc-parser.tab.h -t -l dtc-parser.y
flex -o dtc-lexer.lex.c -L dtc-lexer.l
$compile flattree.c fstree.c data.c livetree.c treesource.c srcpos.c checks.c \
    dtc-lexer.lex.c dtc-parser.tab.c
