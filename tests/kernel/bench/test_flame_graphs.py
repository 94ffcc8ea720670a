from collections import Counter
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st

from testwright.kernel.bench import stacks
from testwright.kernel.bench.culprit import Cause
from testwright.kernel.bench.profiling import blame
from testwright.kernel.change.edits import Edit, Lines
from testwright.reports import flame_graph

SVG = "{http://www.w3.org/2000/svg}"
chains = st.dictionaries(
    st.lists(st.sampled_from("abcdef"), min_size=1, max_size=4).map(tuple),
    st.integers(1, 300),
    min_size=1,
    max_size=12,
)


def edit(name):
    lines = Lines(file="a.c", text={5: "work();"}, span=(1, 9))
    return Edit(language="c", kind="function", name=name, base=lines, head=lines)


def blamed(base, head, *changed):
    profile = stacks.profile_of(Counter(base), Counter(head))
    cause = Cause(good=0, bad=1, metrics=[], profile=profile)
    blame(cause, list(map(edit, changed)), {})
    return cause.function


def test_perfs_text_is_folded():
    sample = "\n\tffffffff81300010 copy.isra.0\n\tffffffff81200020 __x64_sys_read\n\n"
    in_user_space = "\n\n"
    assert stacks.fold(sample * 2 + in_user_space + sample) == {
        ("__x64_sys_read", "copy"): 3,
        (stacks.USER_SPACE,): 1,
    }


@settings(max_examples=100)
@given(chains, st.data())
def test_property_39_the_profile_shows_where_the_cost_went(base, data):
    slower = data.draw(st.sampled_from(sorted(base)))
    head = Counter(base) + Counter({slower: 1000})
    profile = stacks.profile_of(Counter(base), head)
    assert profile.hot_spots[0].function == slower[-1]
    assert sum(each.head for each in profile.stacks) == head.total()
    boxes = ElementTree.fromstring(flame_graph.render(profile, "m")).iter(f"{SVG}g")
    red = [
        g.findtext(f"{SVG}title") for g in boxes if g.find(f"{SVG}rect").get("fill") == "#f0503c"
    ]
    assert [tip.partition(":")[0] for tip in red] == [slower[-1]]


def test_names_stay_text():
    name = '<script>&"\x1b'
    profile = stacks.profile_of(Counter({(name,): 5}), Counter({(name,): 9}))
    graph = ElementTree.fromstring(flame_graph.render(profile, name))
    assert '<script>&"\\x1b' in [each.text for each in graph.iter(f"{SVG}text")]
    assert not list(graph.iter(f"{SVG}script"))


def test_the_changed_function_is_blamed_for_what_it_calls():
    base = {("__x64_sys_a", "outer", "inner", "memset"): 100, ("__x64_sys_a", "outer"): 500}
    head = base | {("__x64_sys_a", "outer", "inner", "memset"): 400}
    assert blamed(base, head, "outer", "inner") == "inner"
    assert blamed(base, head, "sys_a") == "sys_a"
    assert blamed(base, head, "inlined") == "inlined"
    assert blamed(base, head, "inlined", "another") == "memset"
    assert blamed(base, base) is None
