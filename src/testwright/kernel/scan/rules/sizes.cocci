// The places where a size or an index matters, and the types there. bounds.py and arithmetic.py
// weigh each against the tests that stand before it.

virtual report

@initialize:python@
@@
import json
import re

TAKES_A_SIZE = re.compile(r"""(?x) _*(
    mem(cpy|move|set)(_fromio|_toio|_from_msg)? | copy_(from|to)_(user|sockptr)
  | str([nls]?cpy|cat|ncpy_from_user) | v?s(c?n)?printf
  | (devm_|sock_)?(kv?|v)[mz]alloc(_node|_user)? | krealloc | dma_alloc_coherent
  | \w+(calloc|alloc_array)(_node)? | (array3?|struct|flex_array)_size | size_mul )""")

def takes_a_size(function):
    return bool(TAKES_A_SIZE.fullmatch(function))

# Inherited positions would do, but cost minutes in a long file.
seen = set()

def is_new(where):
    before = len(seen)
    seen.update((each.line, each.column) for each in where)
    return len(seen) > before

def say(kind, where, **fields):
    fields = {name: str(value) for name, value in fields.items()}
    print(json.dumps({"kind": kind, "line": int(where[0].line), "fields": fields}))

// A function that this misses could not be parsed.
@parsed exists@
identifier f;
position p;
@@
f(...) {@p
... when any
}

@script:python@
p << parsed.p;
@@
say("parsed", p)

@call@
identifier f : script:python() { takes_a_size(f) };
expression list arguments;
position p;
@@
f@p(arguments)

@script:python@
f << call.f;
arguments << call.arguments;
p << call.p;
@@
say("call", p, function=f, arguments=" , ".join(map(str, arguments)))

@argument@
identifier f : script:python() { takes_a_size(f) };
position p;
type T;
T e;
@@
f@p(..., <+... e ...+>, ...)

@script:python@
e << argument.e;
T << argument.T;
p << argument.p;
@@
say("type", p, expression=e, type=T)

@address expression@
expression a, i;
position p;
@@
(
 &a[i]@p
|
sizeof(<+... a[i]@p ...+>)
)

@script:python@
p << address.p;
@@
is_new(p)

@store@
expression a, i, value;
identifier member;
assignment operator becomes;
position p;
@@
\(a[i]@p \| a[i]@p.member\) becomes value

@script:python@
a << store.a;
i << store.i;
p << store.p;
@@
is_new(p)
say("store", p, array=a, index=i)

@element@
expression a, i;
position p;
@@
a[i]@p

@script:python@
a << element.a;
i << element.i;
p << element.p;
@@
if is_new(p):
    say("load", p, array=a, index=i)

@array@
type T;
T a;
expression i;
position p;
@@
a[i]@p

@script:python@
a << array.a;
T << array.T;
p << array.p;
@@
say("type", p, expression=a, type=T)

@widened disable all@
typedef u64, __u64, uint64_t, s64, loff_t, sector_t, u32, __u32, uint32_t, pgoff_t;
{u64, __u64, uint64_t, s64, loff_t, sector_t} wide;
{int, unsigned int, u32, __u32, uint32_t} narrow, factor;
expression bits;
position p;
@@
(
wide =@p narrow << bits
|
wide =@p narrow * factor
)

@script:python@
wide << widened.wide;
narrow << widened.narrow;
bits << widened.bits = "";
factor << widened.factor = "";
p << widened.p;
@@
say("widened", p, wide=wide, narrow=narrow, bits=bits, factor=factor)
