"""A save reuses what the last one worked out, and yet stores what a first one would."""

from chatlas import AssistantTurn, UserTurn
from hypothesis import example, given, strategies as st

from subagents.conversations import snapshot
from subagents.history._shinychat import stored_turn
from subagents.history._snapshot import first_record, with_unsaved_turns
from subagents.storage._parts import LONG_STRING, join, split

STEPS = st.tuples(
    st.sampled_from(["add", "show", "move", "stay"]),
    st.integers(0, 50),
    st.integers(0, 2),  # unsaved turns
    st.lists(st.sampled_from(["a", "é", "ab", ""]), max_size=4),
)

BACK_TO_A_FORK = [("add", 4), ("move", 0), ("add", 8), ("move", 2), ("move", 1), ("move", 0)]


def change(record, step, number):
    names = [None, *record.nodes]
    name = names[number % len(names)]
    if step == "add":
        for _ in range(number // 4):
            record.append_linear([stored_turn(UserTurn(f"Message {number}"))])
    elif step == "show" and name:
        record.nodes[name].ui = record.nodes[name].ui or []
        record.nodes[name].ui.append({"content": str(number)})
    elif step == "move":
        record.set_current_leaf(name)


@example([(step, number, 0, []) for step, number in BACK_TO_A_FORK])
@given(st.lists(STEPS, max_size=12))
def test_each_save_is_whole_and_changes_no_earlier_one(steps):
    record = first_record("c1", UserTurn("Go"))
    saved, parts, stored, earlier = None, None, {}, []
    for step, number, unsaved, lines in steps:
        change(record, step, number)
        record.values["text"] = "\n".join(line * LONG_STRING for line in lines)
        turns = [UserTurn("Old")] * len(record.path_turns())
        turns += [UserTurn("New"), AssistantTurn("Half")][:unsaved]
        before = record.model_dump()
        saved = with_unsaved_turns(snapshot(record, saved), turns)
        parts = split(saved, parts)
        stored |= {digest: source() for digest, source in parts.sources.items()}
        stored = {digest: stored[digest] for digest in parts.sizes}

        assert record.model_dump() == before
        assert saved.nodes == with_unsaved_turns(snapshot(record), turns).nodes
        assert (join(parts.root, stored), parts.sizes) == (saved, split(saved).sizes)
        earlier.append((saved, saved.model_dump()))
        assert all(copy.model_dump() == as_made for copy, as_made in earlier)


def test_only_the_leaf_and_what_has_changed_are_copied_and_hashed_again():
    record = first_record("c1", UserTurn("Go"))
    record.values["text"] = "\n".join(f"{number:100}" for number in range(500))
    for number in range(500):
        record.append_linear([stored_turn(UserTurn(f"Message {number}"))])
    first = snapshot(record)
    record.append_linear([stored_turn(UserTurn("One more"))])
    second = snapshot(record, first)
    assert sum(node is not first.nodes.get(key) for key, node in second.nodes.items()) == 2
    assert len(split(second, split(first)).sources) < 6
