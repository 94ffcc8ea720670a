from testwright.kernel.modules.order import load_order


def test_a_module_is_loaded_after_those_that_it_needs(compile_c, tmp_path):
    for name, needs in {"a": "b-core,c", "b-core": "c", "c": ""}.items():
        source = f'__attribute__((section(".modinfo"))) char i[] = "name=x\\0depends={needs}";'
        (tmp_path / f"{name}.ko").write_bytes(compile_c(source))
    assert load_order(sorted(tmp_path.glob("*.ko"))) == ["c", "b-core", "a"]
