"""Answers two questions: which rules bear on these paths, and where is the map wrong?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import asdict

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.rules import Constraint, Constraints, RulesCheck
from betterdb.core.strings import one_line, printable
from betterdb.git.files import list_files
from betterdb.git.subprojects import RULES_FILE
from betterdb.guard.rule_files import RULE_CHARS, Rule, RuleFile, RuleFiles, matcher
from betterdb.guard.rule_sources import source_problems
from betterdb.guard.rules import absolute, describe_broken_file, is_trusted, layers_for, rule_line

_UNCLAIMED_SHOWN = 20
_ELSEWHERE = "it lies outside the folder that this conversation started in"


def constraints(files: RuleFiles, folder: str, paths: Sequence[str], *, only_trusted: bool = False) -> Constraints:
    """Return the rules that bear on the paths, the components that hold them, and any problems met.

    With `only_trusted`, nothing is quoted from a rules file that lies elsewhere than `folder`.
    """
    start = Path(folder).resolve()
    found: dict[Path, tuple[RuleFile, Path, dict[Rule, None]]] = {}
    components: dict[str, list[str]] = {}
    problems: list[str] = []
    for path in paths:
        layers = layers_for(files, absolute(folder, path), start)
        if only_trusted:
            foreign = [layer for layer in layers if not is_trusted(files, layer, start)]
            layers = [layer for layer in layers if layer not in foreign]
            notes = (f"The rules in {layer.file.path} were left out: {_ELSEWHERE}." for layer in foreign)
            problems += [note for note in notes if note not in problems]
        components[path] = [name for layer in layers for name in layer.components()]
        mapped = [layer for layer in layers if layer.file.map.components and not layer.is_personal]
        if mapped and not any(layer.components() for layer in mapped):
            problems.append(f"No component claims {path}, so only the rules for everything apply to it.")
        for layer in layers:
            _, _, rules = found.setdefault(layer.file.path, (layer.file, layer.documents, {}))
            rules.update(dict.fromkeys(layer.rules()))
    listed: list[Constraint] = []
    for file, documents, rules in found.values():
        if file.error:
            problems.append(describe_broken_file(file))
        problems += source_problems(file, documents, list(rules))
        listed += (Constraint(**asdict(rule), file=str(file.path), stale=bool(file.error)) for rule in rules)
    return Constraints(rules=sorted(listed, key=lambda each: each.level), components=components, problems=problems)


def describe(answer: Constraints) -> list[str]:
    """Write the answer as lines. The problems come first, so that no budget cuts them off."""
    rules = [f"{rule_line(each, is_stale=each.stale)} (from {printable(each.file)})" for each in answer.rules]
    return [*(f"Note: {printable(problem)}" for problem in answer.problems), *(rules or ["No rule applies."])]


def files_in(files: RuleFiles, folder: Path) -> dict[Path, tuple[RuleFile, Path]]:
    """Return the files that apply in `folder` and those below it, by path, each with the root of its globs."""
    layers = layers_for(files, folder, folder)
    below = (folder / path for path in list_files(folder) if path.endswith(f"/{RULES_FILE}"))
    roots = {layer.file.path: (layer.file, layer.root) for layer in layers}
    return roots | {path: (file, path.parents[1]) for path in below if (file := files.load(path))}


def check(files: RuleFiles, folder: Path) -> RulesCheck:
    """Check the files that apply in `folder`, and those below it."""
    if not (roots := files_in(files, folder)):
        raise NotFoundError(f"There is no {RULES_FILE} here or above. `betterdb rules init` drafts one.")
    problems: list[str] = []
    unclaimed: list[str] = []
    for file, root in roots.values():
        if file.error:
            problems.append(describe_broken_file(file))
            continue
        is_personal = file.path == files.personal
        paths = None if is_personal else list_files(root) if file.map.components or file.map.subprojects else []
        documents = file.path.parent if is_personal else root
        found = (*_faults(file, paths), *source_problems(file, documents, file.map.rules))
        problems += (f"{file.path}: {problem}" for problem in found)
        if paths and file.map.components:
            inner = tuple(f"{other.relative_to(root)}/" for _, other in roots.values() if root in other.parents)
            unclaimed += _unclaimed(file, [path for path in paths if not path.startswith((".", *inner))])
    return RulesCheck(
        files=[str(path) for path in roots],
        rules=sum(len(file.map.rules) for file, _ in roots.values()),
        problems=problems,
        unclaimed=unclaimed,
    )


def _faults(file: RuleFile, paths: Sequence[str] | None) -> Iterator[str]:
    """Yield what is wrong with a file's globs, components and rules. `paths` is None for the personal rules."""

    def matches_something(glob: str) -> bool:
        return paths is None or any(map(matcher(glob.removeprefix("!")).match_file, paths))

    components, reached = file.map.components, {""}
    for name, component in components.items():
        idle = [glob for glob in component.paths if not matches_something(glob)]
        yield from (f"The glob {glob} of the component {name} matches nothing." for glob in idle)
        unknown = [other for other in component.depends_on if other not in components]
        yield from (f"The component {name} depends on {other}, which is not declared." for other in unknown)
        if any(glob not in idle and not glob.startswith("!") for glob in component.paths):
            reached.update((name, *component.depends_on))
    idle = [glob for glob in file.map.subprojects if not matches_something(f"/{glob.removeprefix('./').strip('/')}/")]
    yield from (f"The sub-project glob {glob} matches nothing." for glob in idle)
    for rule in file.map.rules:
        never = f'The rule "{one_line(rule.text, 60)}" can never be delivered'
        if rule.component and rule.component not in components:
            yield f"{never}: its component {rule.component} is not declared."
        elif rule.component not in reached:
            yield f"{never}: no file leads to its component {rule.component}."
        elif rule.level == "must" and len(rule.text) > RULE_CHARS:
            yield f"{never} before an edit: it is over {RULE_CHARS} characters."


def _unclaimed(file: RuleFile, paths: Sequence[str]) -> list[str]:
    """Name each topmost folder in which nothing is claimed, rather than each of its files."""
    left = {path for path in paths if not file.map.components_of(path)}
    partly_claimed = {folder for path in paths if path not in left for folder in Path(path).parents}
    tops = Counter(
        next((f"{folder}/" for folder in Path(path).parents[-2::-1] if folder not in partly_claimed), path)
        for path in sorted(left)
    )
    shown = [top for top, _ in tops.most_common(_UNCLAIMED_SHOWN)]
    return [*shown, f"and {len(tops) - len(shown)} more"] if len(tops) > len(shown) else shown
