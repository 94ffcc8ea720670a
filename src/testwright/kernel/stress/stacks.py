"""Who asked for an allocation or a block request, by the stack that the kernel printed."""

import itertools
import re

# Not `? name`, a stale stack word. A name ends at its first dot.
# Until the kernel has randomness, it prints each address as `(____ptrval____)`.
_FRAME = re.compile(
    r"^(?:\[[ \d.]+\])?\s*(?:\[<[\w()]+>\] )?([A-Za-z_]\w*)[\w.]*\+0x", flags=re.MULTILINE
)
_SITE_DEPTH = 3
_PLUMBING = re.compile(
    r"_*(dump_stack\w*|should_fail\w*|fail_dump|kmemleak_\w+|create_object|slab_\w*alloc\w*"
    r"|(do_)?k[vmzcre]*(alloc|dup)\w*|k(str|mem)n?dup\w*|kvasprintf\w*|kmem_cache_\w*alloc\w*"
    r"|v[mz]alloc\w*|v?memdup_user\w*|(prepare_)?alloc_pages\w*|get_(free|zeroed)_pages?\w*"
    r"|folio_alloc\w*|(pcpu_alloc|alloc_percpu)\w*|submit_bio\w*|submit_bh\w*)"
)


def callers(stack: str) -> list[str]:
    return list(itertools.dropwhile(_PLUMBING.fullmatch, _FRAME.findall(stack)))


def injection_site(log: str) -> tuple[str, ...]:
    """It stands for an injected fault on both sides, where its count may differ."""
    return tuple(callers(log.partition("FAULT_INJECTION")[2])[:_SITE_DEPTH])
