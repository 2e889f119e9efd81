"""A conversation that edits a repository, and commits at chosen times."""

import os
import subprocess
import uuid

from tests.support.transcripts import append, assistant, git, tool_result, tool_use, user, write_files

RETRY = "def send_invoice(invoice):\n    for attempt in range(MAX_ATTEMPTS):\n        gateway.post(invoice.total)\n"
REASON = "The gateway is retried because it drops one request in ten."


def at(hour, minute=0):
    return f"2026-03-05T{hour:02}:{minute:02}:00Z"


def commit(folder, subject, time, *options):
    git(folder, "add", "-A")
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    times = {"GIT_AUTHOR_DATE": time, "GIT_COMMITTER_DATE": time}
    subprocess.run(["git", *person, "commit", "-qm", subject, *options], cwd=folder, env=os.environ | times, check=True)
    return git(folder, "rev-parse", "HEAD")


class Conversation:
    def __init__(self, folder, hour, prompt="Invoices get lost now and then. Please fix the sending.", **more):
        self.folder, self.session = folder, more.pop("session", str(uuid.uuid4()))
        self.origin = {"cwd": folder, "session": self.session, "at": at(hour), **more}
        self.records = [user(prompt, **self.origin)]

    def say(self, text):
        self.records.append(assistant(text, **self.origin))
        return self

    def use(self, tool, given, result="Done."):
        id = str(uuid.uuid4())
        self.records += [tool_use(tool, given, id, **self.origin), tool_result(result, id, **self.origin)]
        return self

    def write(self, path, text):
        write_files(self.folder, {path: text})
        return self.use("Write", {"file_path": str(self.folder / path), "content": text})

    def save(self, name=None):
        return append(self.folder.parent / "transcripts" / f"{name or self.session}.jsonl", self.records)
