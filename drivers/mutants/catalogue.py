"""All the mutants of an app, in an order that a seed fixes."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

from bus.errors import InputError
from drivers.mutants import css, javascript, python
from drivers.mutants.mutant import LOOKS, Kind, Mutant, edited
from drivers.mutants.sources import Source, sources, walk

_FAULTS = {
    "javascript": javascript.faults,
    "html": javascript.attribute_faults,
    "python": python.faults,
    "css": css.faults,
}


def mutants(
    app: Path, count: int | None = None, *, seed: int = 1, skip: Sequence[str] = (), looks: bool = True
) -> list[Mutant]:
    """Up to `count` mutants, taking the kinds in turn. A larger count only adds to the list.

    `skip` holds files and folders to leave alone, relative to the app. Without `looks`, there are no
    shifted colours or sizes. It reads and parses files, so call it in a thread.
    """
    if not app.is_dir():
        raise InputError(f"{app} is not a folder. Give the folder that holds the app.")
    files = {source.name: source for source in sources(app, skip)}
    kinds: dict[Kind, list[Mutant]] = defaultdict(list)
    for mutant in chain.from_iterable(map(_all_in, files.values())):
        if looks or mutant.kind not in LOOKS:
            kinds[mutant.kind].append(mutant)
    for listed in kinds.values():
        listed.sort(key=lambda mutant: hashlib.sha256(f"{seed} {mutant.name}".encode()).digest())
    in_turn = chain.from_iterable(zip_longest(*(kinds[kind] for kind in sorted(kinds))))
    return list(islice((one for one in in_turn if one and _parses(files[one.file], one)), count))


def _all_in(source: Source) -> Iterator[Mutant]:
    digest = hashlib.sha256(source.data).hexdigest()
    file = source.name.encode(errors="replace").decode()
    names = set()
    for language, root in source.trees():
        if root.has_error and language in ("javascript", "python"):  # HTML and CSS recover from errors
            continue
        for kind, words, edit, site in _FAULTS[language](root):
            line, column = source.line_at(edit.start), edit.start - source.data.rfind(b"\n", 0, edit.start)
            if (name := f"{kind}:{file}:{line}:{column}") not in names:
                names.add(name)
                yield Mutant(
                    name, f"{file}, line {line}: {words}", kind, source.name, line, edit, digest, site
                )


def _parses(source: Source, mutant: Mutant) -> bool:
    after = _errors(replace(source, data=edited(source.data, [mutant.edit])))
    return not after or after <= _errors(source)


def _errors(source: Source) -> int:
    broken = (root for _, root in source.trees() if root.has_error)
    return sum(node.is_error or node.is_missing for root in broken for node in walk(root))
