"""Advice, with the whole saving first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import to_builtins

from fleetgen.advising.advice import Advice, Consultation, Room, RunnerAdvice, Saving
from fleetgen.commands.common.printing import print_notes, say, wrapped
from fleetgen.commands.common.terminal import print_json
from fleetgen.costs.wording import money, more_or_less
from fleetgen.model.resources import CPU, MEMORY, amount_text, noun
from fleetgen.model.text import counted, listed, span

_A_CENT = 0.005


def print_consultation(found: Consultation, traced: Sequence[str], form: str, *, is_written: bool) -> None:
    """`traced` has the clusters that got the jobs of a trace."""
    if form == "json":
        data = to_builtins({"saving": found.saving, "advice": found.advice, "room": found.room, "notes": found.notes})
        print_json(data | {"files": list(found.files), "written": is_written and bool(found.files)})
        return
    print(wrapped(_opening(found, traced)))
    pieces = Counter(runner.runner for piece in found.advice for runner in piece.runners)
    for piece in found.advice:
        print("", *_piece(piece, with_clusters=any(pieces[runner.runner] > 1 for runner in piece.runners)), sep="\n")
    print_notes([*_doubt(found.advice), *_room(found.room), *found.notes])
    if found.files and is_written:
        say("", f"Changed {counted(len(found.files), 'file')}. Next, run `fleetgen diff` and `fleetgen generate`.")
    elif found.files:
        say("", "Nothing was written. Add --write to take this advice.")


def _opening(found: Consultation, traced: Sequence[str]) -> str:
    where = f" for these jobs on {listed(traced)}" if traced else ""
    if not found.advice:
        return f"Nothing would cost less{where}."
    runners = counted(len({runner.runner for piece in found.advice for runner in piece.runners}), "runner")
    saving = _saving(found.saving)
    return f"With changes to {runners}{where}, {saving or 'each of their hours costs less'}."


def _saving(saving: Saving) -> str:
    if saving.trace is not None:
        return f"the trace costs {more_or_less(-saving.trace)}"
    parts = {"at the caps": saving.cap_month, "when idle": saving.standing_month}
    said = [f"{more_or_less(-amount)} {when}" for when, amount in parts.items() if amount and abs(amount) > _A_CENT]
    return f"a month costs {listed(said)}" if said else ""


def _piece(piece: Advice, *, with_clusters: bool) -> Iterator[str]:
    names, saving = listed(runner.runner for runner in piece.runners), _saving(piece.saving)
    if with_clusters:
        names += f" in {listed(dict.fromkeys(name for runner in piece.runners for name in runner.clusters), limit=4)}"
    fleet = f", in the new fleet {piece.new_fleet}" if piece.new_fleet else ""
    yield wrapped(f"{names}{fleet}{': ' if saving else ''}{saving}")
    for runner in piece.runners:
        label = f"{runner.runner}: " if len(piece.runners) > 1 else ""
        yield wrapped(label + ", ".join(_changes(runner)), "  ")
    if drawbacks := dict.fromkeys(drawback for runner in piece.runners for drawback in runner.drawbacks):
        yield wrapped(f"But {'; '.join(drawbacks)}.", "  ")


def _changes(runner: RunnerAdvice) -> Iterator[str]:
    changes: dict[str, Any] = runner.changes
    for key, (old, new) in changes.items():
        if key == "runner_hour":
            yield f"an hour {money(old)} -> {money(new)}"
        elif key == "wait_p95_s":
            yield f"p95 wait {span(old or 0)} -> {span(new or 0)}"
        else:
            label = {"instance_type": "", "per_node": "per node "}.get(key, f"{key} ")
            yield f"{label}{'unlimited' if old is None else old} -> {new}"


def _doubt(advice: Sequence[Advice]) -> Iterator[str]:
    if any(runner.drawbacks for piece in advice for runner in piece.runners):
        yield "The savings take a job to last as long as before. With --same-cpu, no runner gets older or other CPUs."


def _room(every: Sequence[Room]) -> Iterator[str]:
    least = [min((room for room in every if room.resource == name), key=_amount) for name in (CPU, MEMORY) if every]
    if least:
        amounts = (f"{amount_text(room.resource, room.amount, exact=False)} of {noun(room.resource)}" for room in least)
        tightest = listed(dict.fromkeys(f"{room.runner} on {room.instance_type}" for room in least))
        yield f"One more DaemonSet may ask for {listed(amounts)}. With more, a node holds fewer of {tightest}."


def _amount(room: Room) -> int:
    return room.amount
