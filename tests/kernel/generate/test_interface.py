import pytest

from testwright.kernel.generate.interface import NotCallable
from testwright.kernel.generate.memory import initial_bytes, size_of


@pytest.mark.parametrize(
    ("source", "roles"),
    [
        ("int f(const char *s, u32 base, u8 *res) { *res = 1; }", ["text", "integer", "object"]),
        ("int f(u8 crc, const u8 *buffer, size_t len) {}", ["integer", "buffer", "integer"]),
        ("int f(char **end, int *values) { values[1] = 0; }", ["cursor", "buffer"]),
        ("struct s { int a; }; int f(struct s one, struct s *other) {}", ["value", "object"]),
    ],
)
def test_parameters_get_their_roles(target_of, source, roles):
    assert [each.role for each in target_of(source).interface.parameters] == roles


@pytest.mark.parametrize(
    ("parameters", "lengths"),
    [
        ("char *dst, const char *src, size_t count", {"dst": ["count"], "src": ["count"]}),
        ("u8 *a, int alen, u8 *b, int blen", {"a": ["alen"], "b": ["blen"]}),
        ("size_t size, size_t blk_size, char *buf, int len", {"buf": ["len"]}),
        ("const char *str, int nints, int *ints", {"str": [], "ints": ["nints"]}),
    ],
)
def test_buffers_find_their_lengths(target_of, parameters, lengths):
    found = target_of(f"int f({parameters}) {{}}").interface.parameters
    assert {each.name: each.lengths for each in found if each.is_pointer} == lengths


@pytest.mark.parametrize(
    "parameters", ["int (*compare)(void)", "int n, ...", "double x", "struct o *o"]
)
def test_what_no_test_can_make_is_refused(target_of, parameters):
    with pytest.raises(NotCallable):
        target_of(f"struct o; int f({parameters}) {{}}")


def test_a_bitmap_is_as_large_as_its_bits_need(target_of):
    bitmap, _ = target_of("int f(unsigned long *map, u32 nbits) {}").interface.parameters
    assert [size_of(bitmap, {"map": "a", "nbits": bits}) for bits in (0, 1, 64, 65)] == [
        0,
        8,
        8,
        16,
    ]


def test_each_side_lays_out_a_struct_in_its_own_way(target_of):
    target = target_of(
        "enum e { A, B }; struct s { u8 gone, low:3, high:5; enum e kind; }; int f(struct s *p) {}",
        "enum e { A, NEW, B }; struct s { enum e kind; u8 low:3, high:5; }; int f(struct s *q) {}",
    )
    case = {"p": 1, "p.low": 5, "p.high": 1, "p.kind": "B"}
    laid_out = [initial_bytes(target.parameters_on(side)[0], case) for side in ("base", "head")]
    assert laid_out == [bytes([0, 13, 0, 0, 1, 0, 0, 0]), bytes([2, 0, 0, 0, 13, 0, 0, 0])]


def test_of_a_struct_with_pointers_only_the_members_in_use_vary(target_of):
    source = """typedef struct { int counter; } atomic_t;
        struct s { void *owner; atomic_t users; int unused; };
        void get(atomic_t *); void f(struct s *p) { get(&p->users); }"""
    (parameter,) = target_of(source).interface.parameters
    assert (parameter.partial, [each.path for each in parameter.fields]) == (
        True,
        [".users.counter"],
    )


def test_swapped_parameters_cannot_be_compared(target_of):
    one, other = (
        target_of(f"int f({each}) {{}}").interface for each in ("int a, int b", "int b, int a")
    )
    assert one.accepts_cases_of(one) and not one.accepts_cases_of(other)
