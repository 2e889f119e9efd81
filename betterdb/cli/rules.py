"""Guard the code: the rules map. All but `review` work on files alone, so they need no service and can run in CI."""

import os
from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.operations.rules import REVIEW
from betterdb.git.repository import find_repository
from betterdb.git.subprojects import RULES_FILE
from betterdb.guard import rule_files, rule_reports, rule_writing
from betterdb.host.home import Home


def register(commands: Commands) -> None:
    actions = add_command(commands, "rules", rules, "rules for src/db/orders.py").add_subparsers(metavar="ACTION")
    add_command(actions, "init", init, "rules init")
    parser = add_command(actions, "add", add, "rules add 'SQL is written only under src/db.' --component db")
    parser.add_argument("text", metavar="TEXT")
    parser.add_argument("--level", type=str.lower, choices=("must", "should"), default="must", help="default: must")
    parser.add_argument("--component", default="", metavar="NAME", help="default: the whole repository")
    parser.add_argument("--source", default="", metavar="PATH", help="the document that states the rule")
    parser.add_argument("--personal", action="store_true", help="for you alone, in every project")
    add_command(actions, "check", check, "rules check")
    parser = add_command(actions, "for", rules_for, "rules for src/db/orders.py")
    parser.add_argument("paths", nargs="+", metavar="PATH")
    parser = add_command(actions, "review", review, "rules review main")
    parser.add_argument("revision", nargs="?", metavar="REVISION", help="since a commit or branch; A..B; or COMMIT^!")
    parser.add_argument("--staged", action="store_true", help="only what is staged, as before a commit")


def rules(arguments: Arguments) -> None:
    """Write and check the rules that come with an edit, or review a change by them. By itself it checks them."""
    check(arguments)


def init(arguments: Arguments) -> None:
    """Draft .betterdb/rules.toml, with components taken from the repository's folders and imports."""
    file = rule_writing.draft(_repository_root())
    components = list(rule_files.parse(file.read_bytes()).components)
    drafted = f"Drafted {file} with the components: {', '.join(components) or 'none'}."
    next_step = "Review them, then add rules with `betterdb rules add`."
    report(arguments, {"file": str(file), "components": components}, drafted, next_step)


def add(arguments: Arguments) -> None:
    """Add a rule to the nearest rules file of this repository."""
    files, top = rule_files.RuleFiles(Home.from_environment()), _repository_root()
    folders = (folder for folder in (Path.cwd(), *Path.cwd().parents) if folder.is_relative_to(top))
    root = next((folder for folder in folders if (folder / RULES_FILE).exists()), top)
    file, documents = (files.personal, files.personal.parent) if arguments.personal else (root / RULES_FILE, root)
    rule = rule_files.Rule(arguments.level, arguments.text, arguments.component, arguments.source)
    is_new = rule_writing.add_rule(file, documents, rule)
    files.load(file)  # so that this version is the last good one
    text = f"Added to {file}." if is_new else f"{file} has that rule already."
    report(arguments, {"file": str(file), "added": is_new}, text)


def check(arguments: Arguments) -> None:
    """Say where the rules map is wrong. Exits with 1 if it is; paths that no component claims are only listed."""
    answer = rule_reports.check(rule_files.RuleFiles(Home.from_environment()), Path.cwd())
    unclaimed = [f"No component claims: {', '.join(answer.unclaimed)}"] if answer.unclaimed else []
    checked = f"Checked {answer.rules} rules in {', '.join(answer.files)}."
    report(arguments, answer, *answer.problems, *unclaimed, checked)
    if answer.problems:
        raise InputError(f"The rules map is wrong in {len(answer.problems)} place(s). Mend them, and check again.")


def rules_for(arguments: Arguments) -> None:
    """Show the rules that bear on these files, which need not exist yet."""
    answer = rule_reports.constraints(rule_files.RuleFiles(Home.from_environment()), str(Path.cwd()), arguments.paths)
    report(arguments, answer, "\n".join(rule_reports.describe(answer)))


def review(arguments: Arguments) -> None:
    """Have the chat model check the uncommitted changes, or those since REVISION, against the rules and facts.

    Exits with 1 if a `must` seems broken, or the model fails. With no chat model it only lists each file's rules.
    """
    from betterdb.guard.review_report import report_lines

    index_file = os.environ.get("GIT_INDEX_FILE")
    answer = ask(arguments, REVIEW, index_file=index_file and str(Path(index_file).absolute()))
    report(arguments, answer, *report_lines(answer), notices=answer.notices)
    if answer.error:
        raise BetterDBError(answer.error)
    if broken := sum(finding.level == "must" for finding in answer.findings):
        raise InputError(f"A `must` seems broken in {broken} place(s). Check them: the model may be wrong.")


def _repository_root() -> Path:
    repository = find_repository(Path.cwd())
    return repository.worktree if repository else Path.cwd()
