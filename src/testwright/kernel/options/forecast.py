"""Predicts what `make olddefconfig` will make of a change to a settled configuration."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace

from testwright.kernel.options.expression import (
    MODULE,
    NO,
    TRISTATE,
    YES,
    Or,
    evaluate,
    value_of,
)
from testwright.kernel.options.kconfig import Kconfig, Option

# Kconfig forbids circular dependencies, but a patch can write one, and it need not converge.
_MOST_UPDATES = 200_000


@dataclass(frozen=True, eq=False)
class Forecast:
    """`given` is what `conf` would be handed before any change, and `assigned` goes on top.

    As in `allnoconfig`, a prompt that appears is answered no; else NET alone would bring IPv6 and
    every Ethernet vendor. `declined` has those for which that overrules a default.
    """

    kconfig: Kconfig
    given: Mapping[str, str]
    values: dict[str, str]
    assigned: dict[str, str]
    declined: dict[str, str]
    changed: set[str]

    def assign(self, settings: Mapping[str, str]) -> "Forecast":
        after = replace(
            self,
            values=dict(self.values),
            assigned={**self.assigned, **settings},
            declined=dict(self.declined),
            changed=set(self.changed),
        )
        after._propagate([self.kconfig.options[name] for name in settings])
        return after

    def _propagate(self, options: list[Option]) -> None:
        queue, queued = deque(options), set(options)
        for _ in range(_MOST_UPDATES):
            if not queue:
                return
            option = queue.popleft()
            queued.remove(option)
            value = self._value(option)
            affected: list[Option] = []
            if value != self.values.get(option.name, "n"):
                self.values[option.name] = value
                self.changed.add(option.name)
                affected = self.kconfig.readers.get(option.name, []) + option.members
            if option.choice and self._chosen(option.choice) != self.values.get(option.choice.name):
                self.values[option.choice.name] = self._chosen(option.choice)
                affected += option.choice.members
            for reader in affected:
                if reader not in queued:
                    queued.add(reader)
                    queue.append(reader)

    def _answer(self, option: Option) -> str | None:
        return self.assigned.get(option.name) or self.given.get(option.name)

    def _value(self, option: Option) -> str:
        values = self.values
        if option.members:
            return self._chosen(option)
        visible = evaluate(option.visibility, values)
        answer = self._answer(option) if visible else None
        if option.choice and visible and answer != "m":
            return "y" if self._chosen(option.choice) == option.name else "n"
        if option.kind not in ("bool", "tristate"):
            return answer or self._default_text(option)
        level = self._default_level(option) if answer is None else NO
        if answer in TRISTATE:
            level = min(TRISTATE.index(answer), visible)
        elif visible and level:
            self.declined[option.name] = "n"
            level = NO
        level = max(level, evaluate(Or(option.selections), values))
        if level == MODULE and (option.kind == "bool" or not evaluate("MODULES", values)):
            level = YES
        return TRISTATE[level]

    def _default_level(self, option: Option) -> int:
        level = NO
        for value, condition in option.defaults:
            if applies := evaluate(condition, self.values):
                level = min(applies, evaluate(value, self.values))
                break
        if implied := evaluate(Or(option.implications), self.values):
            level = min(max(level, implied), evaluate(option.dependency, self.values))
        return level

    def _default_text(self, option: Option) -> str:
        for value, condition in option.defaults:
            if isinstance(value, str) and evaluate(condition, self.values):
                from_macro = value.strip('"') == "y"
                text = value_of(option.name if from_macro else value, self.values)
                return text if option.kind == "string" else text.strip('"')
        return "n"

    def _chosen(self, choice: Option) -> str:
        if not evaluate(choice.visibility, self.values):
            return "n"
        offered = [m for m in choice.members if evaluate(m.visibility, self.values)]
        names = [member.name for member in offered]
        candidates = [member.name for member in offered if self._answer(member) == "y"]
        if not choice.entries[0].optional:
            for value, condition in choice.defaults:
                if isinstance(value, str) and value in names and evaluate(condition, self.values):
                    candidates.append(value)
            candidates += names
        return next(iter(candidates), "n")
