"""What the command line does to a terminal, a pipe and a shell."""

import subprocess

from tests.support.transcripts import append, plain


def test_a_pipe_gets_no_bar_colour_or_control_character(shared_product):
    product, hostile = shared_product, "The bell \x07 and \x1b[2J\x1b]0;title\x07 and \x9b31m of the kiosk"
    path = append(product.user_home / "kiosk\x1b[2J.jsonl", plain("What clears the kiosk?", hostile))

    runs = [product.run("ingest", path, "--wait"), product.run("remember", hostile, "--tag", "a\x1b[1m")]
    id = product.json("search", "kiosk")["hits"][0]["id"]
    runs += [product.run(*each) for each in (["search", "kiosk"], ["list"], ["show", id], ["brief"], ["--help"])]

    printed = "".join(run.stdout + run.stderr for run in runs)
    assert "of the kiosk" in printed
    assert not set(printed) & set("\x07\x1b\x9b\r")


def test_bash_completes_commands_options_and_paths(shared_product):
    (shared_product.folder / "talks.jsonl").touch()
    script = shared_product.run("completion", "bash").stdout

    def complete(line):
        ask = f'COMP_WORDS=({line}); COMP_CWORD={line.count(" ")}; _shtab_betterdb; echo "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash", "-c", script + ask], cwd=shared_product.folder, text=True).split()

    assert complete("betterdb sea") == ["search"]
    assert complete("betterdb rules add --so") == ["--source"]
    assert complete("betterdb ingest tal") == ["talks.jsonl"]
