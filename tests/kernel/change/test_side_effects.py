import pytest

from testwright.kernel.change.edits import edits_between
from testwright.kernel.change.outline import Outline
from testwright.kernel.change.side_effects import Watched, unseen_effect, written_variables


def effect(base, head, observed=(), **watching):
    texts = {
        side: f"int f(struct a *p, int n)\n{{\nint v, w;\n{body}\n}}\n".replace("; ", ";\n")
        for side, body in (("base", base), ("head", head))
    }
    [edit] = edits_between(dict.fromkeys(texts, "a.c"), texts)
    return unseen_effect(
        edit, {side: Outline(text) for side, text in texts.items()}, Watched(observed, **watching)
    )


@pytest.mark.parametrize(
    ("base", "head", "named"),
    [
        ("kfree(p);", "", "kfree()"),
        ("if (n) v = 1; else kfree(p);", "if (n) v = 1;", "kfree()"),
        ("if (n) kfree(p);", "if (n > 1) kfree(p);", "kfree()"),
        ("p = kmalloc(n); kfree(p);", "p = kmalloc(n); if (n) return 1; kfree(p);", "kfree()"),
        (
            "lock(p); if (n) goto a; a: unlock(p); b:;",
            "lock(p); if (n) goto b; a: unlock(p); b:;",
            "unlock()",
        ),
        ("v = mutex_lock_interruptible(p);", "v = 0;", "locking"),
        ("guard(mutex)(&p->a);", "guard(mutex)(&p->b);", "locking"),
        ("spin_lock(p); spin_lock(p->a);", "spin_lock(p->a); spin_lock(p);", "locking"),
        (
            "spin_lock(p); p->n++; spin_unlock(p);",
            "spin_lock(p); spin_unlock(p); p->n++;",
            "locking",
        ),
        ("w = n | 1; v = w; writel(v, p);", "w = n | 2; v = w; writel(v, p);", "device access"),
        ("return queue_work(p, p->a);", "return true;", "deferred work"),
        ("p->t.at = 1; add_timer(&p->t);", "p->t.at = 2; add_timer(&p->t);", "deferred work"),
        ("p = g(1); add_timer(&p->t);", "p = g(2); add_timer(&p->t);", "deferred work"),
        ("p->n = 1; queue_work(p);", "p->n = 2; queue_work(p);", "deferred work"),
        ("total += n;", "total -= n;", "total"),
        ("current->flags |= 1;", "current->flags |= 2;", "current"),
        ("static int calls; calls++;", "static int calls; calls--;", "calls"),
    ],
)
def test_an_effect_that_no_result_shows_is_named(base, head, named):
    assert named in effect(base, head)


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ("if (n) kfree( p );", "if (n) {\n\tkfree(\np);\n}"),
        ("total+=n;", "total +=\n n;"),
        ("spin_lock(p); v = n * 2; spin_unlock(p);", "spin_lock(p); v = n << 1; spin_unlock(p);"),
        ("kfree(p); return n * 2;", "kfree(p); return n << 1;"),
        ("spin_lock(p); spin_unlock(p);", "if (!n) return 0; spin_lock(p); spin_unlock(p);"),
        ("v = free_space(p);", "v = free_space(p) + 0;"),
        ("put_unaligned_le32(n, p);", "put_unaligned_le32(+n, p);"),
        ("for (int i = 0; i < n; i++) p->a[i] = 0;", "memset(p->a, 0, n);"),
        ("u8 *q = p; *q++ = 1;", "u8 *q = p; q[0] = 1;"),
        ("struct b c = { .d = 1 };", "struct b c = { .d = 2 };"),
        ('g("kfree(p)");', 'g("total = 1");'),
        ("return total == n;", "return n == total;"),
        ("p->n += n; wake_up(&p->queue);", "p->n = p->n + n; wake_up(&p->queue);"),
        ("v = 1; add_timer(&p->v);", "v = 2; add_timer(&p->v);"),
    ],
)
def test_a_harmless_rewrite_has_none(base, head):
    assert effect(base, head) == ""


def test_a_variable_that_is_compared_is_no_blind_spot():
    assert effect("total += n;", "total -= n;", observed=["total"]) == ""


@pytest.mark.parametrize(
    "code",
    [
        "a = 1",
        "a[b[0]].c <<= 1",
        "--a",
        "(*a)++",
        "f(b, &a)",
        "WRITE_ONCE(a, 1)",
        "memset(a, 0, 1)",
    ],
)
def test_ways_to_write_a_variable(code):
    assert written_variables(f"{code};", ["a", "b"]) == ["a"]


@pytest.mark.parametrize("code", ["a == 1", "a <= 1", "p->a = 1", "b = c & a", "atomic_read(&a)"])
def test_ways_to_read_a_variable(code):
    assert written_variables(f"{code};", ["a"]) == []


@pytest.mark.parametrize(
    ("base", "head", "watching", "unseen"),
    [
        ("if (n) kfree(p);", "", {"paths": True, "frees": True}, False),
        ("if (n) free_page(p);", "", {"paths": True, "frees": True}, True),
        (
            "down_read(p); up_read(p);",
            "down_read(p); if (n) return 1; up_read(p);",
            {"paths": True},
            True,
        ),
        ("if (n) fput(p);", "", {"paths": True, "frees": True}, True),
        (
            "lock(p); if (n > 1) unlock(p);",
            "lock(p); if (n >= 2) unlock(p);",
            {"paths": True},
            False,
        ),
        ("lock(p); p->n++; unlock(p);", "p->n++;", {"paths": True, "frees": True}, True),
        ("lock(p); p->n++; unlock(p);", "p->n++;", {"paths": True, "locks": True}, False),
        ("writel(1, p);", "writel(2, p);", {"paths": True, "frees": True, "locks": True}, True),
    ],
)
def test_real_use_shows_some_of_what_a_direct_call_does_not(base, head, watching, unseen):
    assert effect(base, head)
    assert bool(effect(base, head, **watching)) == unseen
