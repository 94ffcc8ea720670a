from testwright.environments.toolchain import HOST
from testwright.kernel.routes.signatures import Parameter, Signature, read_signatures


def test_a_call_has_the_name_and_number_of_the_table(tree_of):
    code = """
        SYSCALL_DEFINE2(newstat, const char __user *, filename, /* in, out */
                struct stat __user *, statbuf)
        {
        }
        COMPAT_SYSCALL_DEFINE1(newstat, int, other) {}
    """
    rows = ["# 1 common no sys_no", "4\tcommon\tstat\tsys_newstat", "512 x32 stat sys_newstat"]
    parameters = (
        Parameter("const char __user *", "filename"),
        Parameter("struct stat __user *", "statbuf"),
    )
    assert read_signatures(
        tree_of({"fs/stat.c": code}, rows), ["fs/stat.c"], HOST.machine.kernel
    ) == {"stat": Signature("stat", 4, parameters, "fs/stat.c")}


def test_only_calls_that_are_built_count(tree_of):
    files = {
        "all.c": '#include "part.c"\n/*\nSYSCALL_DEFINE0(off)\n*/',
        "part.c": "SYSCALL_DEFINE0(on)\n{\n}",
        "off.c": "SYSCALL_DEFINE0(off)\n{\n}",
    }
    files = {f"kernel/{name}": text for name, text in files.items()}
    source = tree_of(files, ["1 64 on sys_on - noreturn", "2 64 off sys_off", "3 64 gone"])
    assert read_signatures(source, ["kernel/all.c", "generated.c"], HOST.machine.kernel) == {
        "on": Signature("on", 1, (), "kernel/part.c")
    }


def test_the_last_of_several_heads_counts(tree_of):
    code = """
        #ifdef CONFIG_CLONE_BACKWARDS
        SYSCALL_DEFINE1(clone, int, odd)
        #else
        SYSCALL_DEFINE2(clone, long, flags, SC_ARG64(mask))
        #endif
        {
        }
    """
    source = tree_of({"fork.c": code}, ["56 common clone sys_clone"])
    assert read_signatures(source, ["fork.c"], HOST.machine.kernel)["clone"].parameters == (
        ("long", "flags"),
        ("u64", "mask"),
    )
