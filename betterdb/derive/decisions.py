"""Finds decisions and corrections in a prompt. Patterns propose sentences, and embeddings judge the doubtful ones."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from betterdb.core.ids import derive_id
from betterdb.core.records import ERASED
from betterdb.providers.models import Floats

_PROMPT_CHARS = 20_000
_SENTENCE_CHARS = 400
_SENTENCES = 4
_TYPED_CHARS = 1_200
"""Few people type more. Of a longer prompt, only the first and the last paragraph count as the user's own."""
_VERDICTS_KEPT = 20_000

_FENCED = re.compile(r"```.*?(?:```|\Z)|<([a-z][\w-]*)>.*?</\1>", re.DOTALL)
# From a line like these on, the prompt is taken to be pasted: a heading, a log, a diff, a shell, a stack trace.
_PASTE = re.compile(
    r"^(?:#{1,4} |\*\*|[$❯➜] |diff --git|@@ |Traceback|\s+at \S|\[?\d[\d:/.-]{7}|[{\[]\s*$|\w*(?:Error|ERROR|error):"
    r"|(?:User|Human|Assistant|Agent): )"
    r"|(?i:\b(?:says?|said|wrote|writes|feedback|review|comment|following|this|error|output|log|docs?|e-?mail|message"
    r"|issue|ticket|readme|look at)):(?:\\?\s*$| +\S.{80})",
    re.MULTILINE,
)
_ANSWER = re.compile(r'"([^"\n]{1,300})"="([^"\n]{1,300})"')
_NO_CHOICE = re.compile(r"(?i)\b(?:next|proceed|continue|what would you like to do|ready)\b")
_BREAK = re.compile(
    r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!etc\.)(?<!\.\.)\s+|\n|,? (?=(?:what|how) do (?:we|i) |can you )"
)
_SPEAKER = re.compile(r"(?i)\b(?:i|we|let'?s)\b")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|`[^`]*`')
_FILLER = (
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|no|nope|so|and|but|also|then|now|fine|great|good|well|actually|oh|hmm+|please|just"
    r"|alright|right|remember|note|important|from now on|going forward)\b[\s,.:;!-]*)*"
)
_OPENS = rf"(?:^[-* ]*|[,;:] +| - ){_FILLER}"
_QUESTION = re.compile(
    rf"(?i)\?\W*$|^{_FILLER}(?:what|why|how|which|where|who|(?:can|could|should|would|shall|will|do|does|did|is|are)"
    r"(?:n'?t)? (?:we|i|you|it|this|that|there|they))\b"
)
_UNSURE = re.compile(
    r"(?i)\b(?:maybe|perhaps|might|wonder\w*|what if|suppose|imagine|pretend|hypothetical\w*|let'?s (?:say|assume)"
    r"|not sure|(?:don'?t|do not) know|consider\w*|thinking|whether|we could|if we (?:were|had|ever|use\w*|switch\w*)"
    r"|in theory|(?:haven'?t|not) (?:yet )?decided|(?:says?|said|suggest\w*|recommends?) (?:that|we|to|never|always))\b"
    r"|^(?:if|because)\b"
)
_FOR_NOW = re.compile(r"(?i)\b(?:yet|right now|this time|for a (?:second|moment|minute)|never ?mind|worry)\b")
_CHOOSE = (
    r"(?:use|go with|stick (?:to|with)|stay (?:with|on)|switch(?: \w+)? to|migrate(?: \w+)? to|keep(?! (?:going|in mind"
    r"|working|trying|getting|seeing|\w+ing\b))|adopt|standardi[sz]e|settle on|drop)\b"
)
_PLAIN = re.compile(
    rf"(?i)\b(?:let'?s|let us|we(?:'ll| will| should| must|'re going to| are going to)) (?:(?:also|just|only) )?"
    rf"{_CHOOSE}"
    r"|\b(?:we|i)(?:'ve| have)? (?:decided|chose|agreed (?:to|on|that)|settled on)\b|\bwe(?:'re| are) (?:going with"
    r"|sticking|switching to|staying (?:with|on))"
    r"|\b(?:from now on|going forward|change (?:in|of) plans?|changed my mind)\b"
    rf"|{_OPENS}(?:(?:we|you) (?:should |must )?)?(?:never|always) (?!\w+(?:ed|[^s]s)\b|been|seen|had|got|the\b)\w+ \S"
    r"|^(?:no|nope)\b[,.!]? (?:we (?:keep|use|want|don'?t|do not|stay|stick)|use|keep)\b|^decision:"
    rf"|{_OPENS}(?:use|prefer) .{{2,60}}(?:\binstead\b|\brather than\b|, not\b|\bover\b)"
    rf"|{_OPENS}(?:don'?t|do not|stop) (?:ever \w+|use|using)\b|^{_FILLER}use [\w.@/-]+\W*$(?<! it)(?<! that)(?<! this)"
)
_HINTED = re.compile(
    rf"(?i){_OPENS}(?:{_CHOOSE}|(?:don'?t|do not|avoid|prefer)\b)|\binstead\b|\brather than\b|\bby default\b"
    r"|\b(?:i|we)(?: \w+)? (?:(?:don'?t|do not|only) (?:want|need)|want to (?:use|keep|replace)|prefer)\b"
    r"|\bi'd rather\b"
    r"|\bwe (?:want|use|keep|no longer|should(?: not|n'?t))\b|\b(?:must|should) (?:always|never|not|only|stay|be)\b"
    r"|\bkeep in mind\b|\bstays\b|\bwe(?:'re| are) not\b"
    r"|\blet'?s (?:do|make|go|have|call|name|move|put|store|replace|rename)\b|\bwe (?:also )?(?:rename|do(?! not))\b"
    r"|\bshould also\b|^no,? (?:just|only)\b"
)

# Model-written. A sentence is judged by which of the two sets lies nearer, so no threshold depends on the embedder.
_DECISIONS = (
    "We use PostgreSQL for the orders service.",
    "I want to use this library for logging.",
    "I prefer small functions over classes.",
    "We don't want global state in the code.",
    "Do not add new dependencies to the project.",
    "Keep the public API name as it is.",
    "The setting should be off by default.",
    "Call it account instead of user everywhere.",
    "Amounts must be stored as integers.",
    "We no longer support the old platform.",
    "I'd rather implement it with a queue than with polling.",
    "We want a simple framework that runs locally.",
    "Tests have to be run through the wrapper script.",
    "We don't need to test private helpers, only the behaviour.",
    "Replace the token login with single sign-on.",
    "OK, let's do GraphQL.",
    "Let's make it work offline.",
    "The module name stays the same.",
    "We should not show internal names to users, but a label instead.",
)
_OTHERS = (
    "Commit this and push the branch.",
    "Use the search tool to look through the repository and give me an overview.",
    "Run the shell command and reply with the output.",
    "Do not change anything, only explain it.",
    "Do not ask me, just continue.",
    "It returns an error instead of the result.",
    "I think the script is still doing the old thing instead of the new one.",
    "That should be fine.",
    "It should be working now.",
    "I want to see the list first.",
    "I don't want to read all of that.",
    "Fix the failing test in this file.",
    "Update the readme with a short summary.",
    "This function does not check its argument, which can cause a crash.",
    "The comment in the code is inaccurate.",
    "Keep the answer short.",
    "We used it yesterday and got an error.",
    "Yes, let's do that.",
    "Let's go back to the main branch.",
    "Let's make a pull request.",
    "Let's have a look at the logs.",
)


def candidates(prompt: str) -> Iterator[tuple[str, bool]]:
    """Yield the sentences that may be decisions, each with whether its wording alone settles that."""
    if _ANSWER.match(prompt):  # the user's picks among the options that the agent offered
        picks = (pick for pick in _ANSWER.findall(prompt) if ERASED not in "".join(pick) and "?" not in pick[1])
        yield from ((f"{question} {pick}", True) for question, pick in picks if not _NO_CHOICE.search(question))
        return
    text = _FENCED.sub("\n", prompt[:_PROMPT_CHARS].replace("’", "'"))
    if paste := _PASTE.search(text):
        text = text[: paste.start()]
    if len(text) > _TYPED_CHARS:
        first, *others = text.strip().split("\n\n")
        text = "\n".join((first, *(last for last in others[-1:] if _SPEAKER.search(last))))
    lines = (line for line in text.splitlines() if not line.startswith((">", "    ", "\t", "|", "//")))
    for sentence in map(str.strip, _BREAK.split("\n".join(lines))):
        if ERASED in sentence or not 6 <= len(sentence) <= _SENTENCE_CHARS:
            continue
        own = _QUOTED.sub("X", sentence)
        if not (_QUESTION.search(own) or _UNSURE.search(own) or _FOR_NOW.search(own)):
            if _PLAIN.search(own):
                yield sentence, True
            elif _HINTED.search(own):
                yield sentence, False


class Judge:
    """Remembers its verdicts, as a live conversation is read again whenever it grows."""

    def __init__(self) -> None:
        self._model = ""
        self._examples: Floats | None = None
        self._verdicts: dict[str, bool] = {}

    def decision_in(self, prompt: str, model: str, embed: Callable[[Sequence[str]], Floats]) -> str:
        """Return the prompt's deciding sentences, or nothing."""
        if model != self._model or len(self._verdicts) > _VERDICTS_KEPT:
            self._model, self._examples, self._verdicts = model, None, {}
        kept = (sentence for sentence, is_plain in candidates(prompt) if is_plain or self._is_decision(sentence, embed))
        return " ".join(list(dict.fromkeys(kept))[:_SENTENCES])

    def _is_decision(self, sentence: str, embed: Callable[[Sequence[str]], Floats]) -> bool:
        if (key := derive_id(sentence)) not in self._verdicts:
            if self._examples is None:
                self._examples = embed((*_DECISIONS, *_OTHERS))
            similarities = self._examples @ embed([sentence])[0]
            ours, others = (np.sort(part)[-2:].mean() for part in np.split(similarities, [len(_DECISIONS)]))
            self._verdicts[key] = bool(ours > others)
        return self._verdicts[key]
