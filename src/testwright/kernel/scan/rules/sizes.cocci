// The places where a size or an index matters, and the types there. bounds.py and arithmetic.py
// weigh each against the tests that stand before it.

virtual report

@initialize:python@
@@
import json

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
identifier f =~ "^_*(mem(cpy|move|set)(_fromio|_toio|_from_msg)?|copy_(from|to)_(user|sockptr)|str([nls]?cpy|cat|ncpy_from_user)|v?s(c?n)?printf|(devm_|sock_)?(kv?|v)[mz]alloc(_node|_user)?|krealloc|dma_alloc_coherent|[a-z_]+(calloc|alloc_array)(_node)?|(array3?|struct|flex_array)_size|size_mul)$";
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
identifier call.f;
position call.p;
type T;
T e;
@@
f@p(..., <+... e ...+>, ...)

@script:python@
e << argument.e;
T << argument.T;
p << call.p;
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
say("store", p, array=a, index=i)

@element@
expression a, i;
position p != {address.p, store.p};
@@
a[i]@p

@script:python@
a << element.a;
i << element.i;
p << element.p;
@@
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
