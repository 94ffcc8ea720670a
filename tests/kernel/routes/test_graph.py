import pytest

from testwright.environments.toolchain import HOST
from testwright.kernel.routes.graph import Routes, find_routes

CALLS = ["read", "write", "open", "ioctl", "prctl", "make", "sendto"]
LEAF = "static int leaf(void)\n{\n    return 0;\n}\n"


@pytest.fixture
def routes_to(tree_of):
    """The routes to `leaf` in fs/a.c. A call that no file defines is defined as empty."""

    def find(files, start=("fs/a.c", "leaf")):
        text = "".join(files.values())
        empty = [f"SYSCALL_DEFINE0({c})\n{{\n}}\n" for c in CALLS if f"DEFINE0({c})" not in text]
        rows = [f"{number} common {call} sys_{call}" for number, call in enumerate(CALLS)]
        source = tree_of(files | {"kernel/rest.c": "".join(empty)}, rows)
        source.texts["fs/a.c"] = LEAF.replace("    ", "\t") + source.texts["fs/a.c"]
        return find_routes(
            source, [f for f in source.listing if f.endswith(".c")], [start], HOST.machine.kernel
        )

    return find


def test_calls_are_found_through_macros_and_inlines(routes_to):
    routes = routes_to(
        {
            "fs/a.c": "int\nshared(void)\n{\nout:\n    return leaf();\n}",
            "include/linux/a.h": """
                int shared(void);
                #define SHARED() \\
                    shared()
                static inline int wrap(void) { return SHARED(); }
            """,
            "mm/b.c": """
                #include <linux/a.h>
                static int leaf(void)
                {
                }
                SYSCALL_DEFINE0(make)
                {
                    return wrap();
                }
                SYSCALL_DEFINE0(read)
                {
                    /* shared() */
                    return leaf() + x->shared() + puts("shared()");
                }
            """,
        }
    )
    assert routes.calls == {"make": 4}
    assert [name for _, name, _ in routes.functions] == [
        "leaf",
        "shared",
        "SHARED",
        "wrap",
        "sys_make",
    ]


def test_a_call_is_at_no_distance_from_itself(routes_to):
    files = {"fs/a.c": "SYSCALL_DEFINE0(make)\n{\n    return FLAG | GFP_KERNEL ? -EINVAL : 0;\n}"}
    routes = routes_to(files, start=("fs/a.c", "sys_make"))
    assert (routes.calls, routes.constants) == ({"make": 0}, ["FLAG"])


def test_a_known_table_gives_calls_makers_and_a_device(routes_to):
    code = """
        #define NAME "thing"
        static const struct file_operations fops = {
            .write = leaf,
        };
        static struct miscdevice device = {
            .name = NAME,
            .fops = &fops,
        };
        SYSCALL_DEFINE0(make)
        {
            return anon_inode_getfd("x", &fops);
        }
        SYSCALL_DEFINE0(prctl)
        {
            return file->f_op == &fops;
        }
    """
    routes = routes_to({"fs/a.c": code})
    assert routes.calls == {"write": 1}
    assert set(routes.makers) == {"make", "open"}
    assert routes.paths == ["/dev/thing"]


def test_an_unknown_table_is_followed_by_its_type(routes_to):
    routes = routes_to(
        {
            "fs/a.c": "const struct a_ops table = {\n    .run = leaf,\n};",
            "fs/b.c": """
                struct a {
                    const struct a_ops *ops;
                };
                SYSCALL_DEFINE0(make)
                {
                    return a->ops->run();
                }
            """,
            "fs/c.c": "SYSCALL_DEFINE0(read)\n{\n    return other->ops->run();\n}",
        }
    )
    assert routes.calls == {"make": 1}


def test_work_leads_to_those_who_queue_it(routes_to):
    code = """
        static int __init start(void)
        {
            INIT_WORK(&state->job, leaf);
        }
        static DECLARE_WORK(chore, leaf);
        SYSCALL_DEFINE0(make)
        {
            schedule_work(&state->job);
        }
        SYSCALL_DEFINE0(read)
        {
            schedule_work(&chore);
        }
    """
    routes = routes_to({"fs/a.c": code})
    assert (routes.calls, routes.at_load) == ({"make": 1, "read": 1}, False)


def test_requests_are_the_commands_that_get_there(routes_to):
    code = """
        #include <linux/a.h>
        static int inner(int cmd)
        {
            switch (cmd) {
            case SKIPPED:
                break;
            case FIRST:
                prepare();
                fallthrough;
            case SECOND: {
                if (flags & WANTED &&
                  other) {
                    switch (mode) {
                    case MODE:
                        return leaf();
                    }
                }
            }
            }
        }
        SYSCALL_DEFINE0(ioctl)
        {
            switch (cmd) {
            case UNRELATED:
                return inner(cmd);
            case SKIPPED:
            case FIRST:
            case SECOND:
                return inner(cmd);
            }
        }
    """
    header = {"include/uapi/linux/a.h": "#define FIRST 1\n"}
    routes = routes_to({"fs/a.c": code} | header)
    assert routes.requests == [("ioctl", "SECOND"), ("ioctl", "FIRST")]
    assert routes.constants == ["MODE", "WANTED", "SECOND", "FIRST"]
    assert routes.headers == ["linux/a.h"]


def test_a_subcommand_is_no_request(routes_to):
    code = """
        static int inner(int op)
        {
            if (op == SUB)
                return leaf();
        }
        SYSCALL_DEFINE0(prctl)
        {
            switch (option) {
            case MAIN:
                return inner(arg2);
            }
        }
    """
    routes = routes_to({"fs/a.c": code})
    assert (routes.requests, routes.constants) == ([("prctl", "MAIN")], ["SUB", "MAIN"])


@pytest.mark.parametrize(
    ("code", "paths"),
    [
        (
            'struct ctl_table t[] = {\n{ .procname = "a" },\n{ .procname = "b",\n'
            "    .proc_handler = leaf },\n};",
            ["/proc/sys/**/b"],
        ),
        ('void f(void)\n{\n    proc_create_single("a", 0, NULL, leaf);\n}', ["/proc/a"]),
        ('void f(void)\n{\n    proc_create_single("../a*", 0, NULL, leaf);\n}', []),
        ("int a_show(void)\n{\n    leaf();\n}\nstatic DEVICE_ATTR_RO(a);", ["/sys/**/a"]),
        ("module_param_call(a, leaf, NULL, &a, 0644);", ["/sys/module/*/parameters/a"]),
        (
            "int a_show(void)\n{\n    leaf();\n}\nDEFINE_SHOW_ATTRIBUTE(a);\n"
            'void f(void)\n{\n    debugfs_create_file("b", 0, d, NULL, &a_fops);\n}',
            ["/sys/kernel/debug/**/b"],
        ),
    ],
)
def test_handlers_give_their_files(routes_to, code, paths):
    routes = routes_to({"fs/a.c": code})
    assert routes.paths == paths
    assert "read" in routes.calls


@pytest.mark.parametrize(
    ("code", "moments"),
    [
        ("module_init(leaf);", (True, False)),
        ("module_exit(leaf)", (False, True)),
        ("struct pci_driver d = {\n    .probe = leaf,\n    .remove = leaf,\n};", (True, True)),
        ("EXPORT_SYMBOL(leaf);", (False, False)),
    ],
)
def test_loading_and_unloading(routes_to, code, moments):
    routes = routes_to({"fs/a.c": code})
    assert (routes.at_load, routes.at_unload) == moments


def test_a_start_in_a_missing_file_has_no_routes(routes_to):
    assert routes_to({"fs/a.c": ""}, start=("fs/gone.c", "leaf")) == Routes()
