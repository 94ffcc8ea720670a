from testwright.kernel.coverage.listings import listing_of

# `E` marks a line of an error path, and `T` a test that leads to one.
SOURCE = """\
  int open_it(struct thing *thing, int flags)
  {
      int err = -EINVAL;
T     if (flags & ~KNOWN)
E         goto out;
      thing->name = kstrdup(name, GFP_KERNEL);
T     if (unlikely(!thing->name))
E         return 0;
      if (!thing->parent)
          return 0;
      err = attach(thing);
T     if (err) {
E         detach(thing);
E         goto err_free;
      }
      if (flags & QUICK) {
T         if (thing->busy) {
E             err = -EBUSY;
E             goto out;
          }
          hurry(thing);
      } else if (size - EXTRA > 4)
          goto out;
      switch (flags) {
      case ONE:
          return size - EXTRA;
      default:
E         return -EOPNOTSUPP;
      }
  out:
      return err;
E err_free:
E     kfree(thing->name);
E     return err;
  }
"""


def test_error_paths_are_told_by_the_kernels_idioms():
    lines = SOURCE.splitlines()
    listing = listing_of("\n".join(line[2:] for line in lines).encode(), [], [])
    for mark, found in {"E": listing.error_paths, "T": listing.error_tests}.items():
        assert found == {number for number, line in enumerate(lines, 1) if line[0] == mark}
    assert set(listing.functions.values()) == {"open_it"}


def test_a_change_counts_on_the_line_where_gcov_counts_its_statement():
    listing = listing_of(b"void f(void)\n{\n\tg(1,\n\t  2); /* \xff */\n\th();\n}\n", [4], [3, 5])
    assert listing.changed == {3, 4}
    assert "\\xff" in listing.text[3]


def test_a_label_at_the_top_does_not_follow_the_last_return():
    listing = listing_of(b"int f(void)\n{\nundo:\n\tg();\n\treturn 0;\n}\n", [], [])
    assert listing.error_paths == set()
