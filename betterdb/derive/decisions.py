"""Finds what a prompt decides, by patterns. It is only a suggestion, unless it is plainly meant to stand."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from betterdb.core.english import BASE_FORMS, FUNCTION_WORDS
from betterdb.core.records import ERASED
from betterdb.core.strings import one_line
from betterdb.text.sentences import sentences_in
from betterdb.text.terms import terms

_PROMPT_CHARS = 20_000
_SENTENCE_CHARS = 400
_QUOTE_CHARS = 200
_SENTENCES = 4
_TYPED_CHARS = 1_200
"""Few people type more. Of a longer prompt, only the first and the last paragraph count as the user's own."""

_FENCED = re.compile(r"```.*?(?:```|\Z)|<([a-z][\w-]*)>.*?</\1>", re.DOTALL)
# From a line like these on, the prompt is taken to be pasted: a heading, a log, a diff, a shell, a stack trace.
_PASTE = re.compile(
    r"^(?:#{1,4} |\*\*|[$❯➜] |diff --git|@@ |Traceback|\s+at \S|\[?\d[\d:/.-]{7}|[{\[]\s*$|\w*(?:Error|ERROR|error):"
    r"|(?:User|Human|Assistant|Agent): |\[?(?:WARN(?:ING)?|INFO|DEBUG)\b|(?:npm )?(?:warn(?:ing)?|hint|remote)[: ])"
    r"|(?i:\b(?:plan|spec|specification|steps|requirements|criteria|prompt|template)(?: below)?:)"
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
_FOR_NOW = re.compile(
    r"(?i):$|\b(?:yet|right now|this time|for a (?:second|moment|minute)|never ?mind|worry"
    r"|(?:don'?t|do not) (?:\w+ anything|ask|stop|wait|bother|forget|see|think|understand|get)"
    r"|keep (?:it|the \w+) (?:short|brief)|use (?:the |a )?(?:\S+ )?(?:tool|skill|(?:sub)?agents?) to)\b"
)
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
_PREFERENCE = re.compile(
    rf"(?i){_OPENS}(?:{_CHOOSE}|(?:don'?t|do not|avoid|prefer)\b)|\bi'd rather\b"
    r"|\b(?:i|we)(?: \w+)? (?:(?:don'?t|do not|only) want|want to (?:use|keep)|prefer)\b|\bwe (?:use|keep|no longer)\b"
)
_HINTED = re.compile(
    r"(?i)\b(?:should|let'?s|we (?:want|need))\b.*\b(?:instead|rather than|by default)\b|^instead of .*\bshould\b"
    r"|\bwe (?:want|(?:don'?t|do not|only) need|should(?: not|n'?t))\b|\bi want to replace\b|\bkeep in mind\b|\bstays\b"
    r"|\b(?:must|should) (?:always|never|not|only|stay|also|be(?! (?:fine|ok|good|enough|in|able|\w+ing)\b))\b"
    r"|\blet'?s (?:call|name|move|put|store|replace|rename|make(?! an? ))\b"
    r"|\bwe(?:'re| are) not\b|^no,? (?:just|only)\b"
)
_OPTION = re.compile(
    rf"(?i)^{_FILLER}(?:(?:let'?s |we(?:'ll| should) )?(?:do|go with|take|use) +)?(?:option )?"
    r"([1-9]|(?-i:[A-D])|(?<=option )[a-d])(?:[.)!]?$|,? (?:but|and|instead|please)\b|, (?!\d))"
)
_NUMBERED_LIST = re.compile(r"\s*\d[.)] +\S")
_AMENDMENT = re.compile(r"(?i)^(?:yes|yeah|yep|ok(?:ay)?|sure),? but (?:only|make|keep|with|without|not|use)\b")

_EVERYWHERE = re.compile(
    r"(?i)\b(?:in|for|across|on) (?:all|every|any)(?: of)?(?: my| our)? (?:projects?|repos?|repositor(?:y|ies))\b"
    r"(?! (?:files?|folders?|settings|pages?|in|under|that|which)\b)"
)
_MANNER = re.compile(r"(?i)^(?:please )?(?:answer|reply|respond|be|sign|indent|ask|i (?:want|like))\b")
_FROM_NOW_ON = re.compile(
    r"(?i)\b(?:from (?:now|here) on|going forward|henceforth|as a (?:general )?rule)\b|^\W*in (?:the )?future\b"
)
_ORDER = re.compile(
    rf"(?i)(?:(?:^[-* ]*|[,;:] +| - | and | but ){_FILLER}(?:in (?:this|our) \w+ )?"
    r"(?:(?:make sure|be sure) (?:to|you) |to )?"
    r"|\bi (?:want|need) you to |\b(?:must|should) )(?:always|never(?: ever)?|(?:don'?t|do not|not) ever) ([\w-]+) \S"
)
_CUSTOM = re.compile(
    r"(?i)\b(?:we|i) (?:always|never) (?:use|want|prefer|deploy|release|ship|commit|merge|squash|rebase|push|force.push"
    r"|sign|write|put|keep|name|pin|edit|mock|run|store|indent|allow) \S"
)
_NO_VERB = re.compile(r"\w+(?:[^e]ed|[^su]s|\w\wing|ly)|\d+|null|none|nil|empty|true|false|zero|red|green|slow|one")
_REPORT = re.compile(
    r"(?i)^\W*(?:it|this|that|they|the \w+(?: \w+)?) (?:is|are|was|were|\w+(?:ed|[^s]s))\b|\b(?:expected|told|asked"
    r"|thought|supposed|claims?|but (?:it|they|now|sometimes)|so why|going to be|bug|will (?:fail|break))\b"
)
_FOR_THE_TASK = re.compile(
    r"(?i)\b(?:for now|today|tonight|temporar\w+|until|just this once|for the (?:moment|time being|rest of)"
    r"|(?:for|in|during|on|within) (?:just )?(?:this|the current) (?:one|task|pr|pull request|branch|session|chat"
    r"|conversation|run|change|fix|ticket|refactor\w*|review|test|experiment|demo|step|migration)"
    r"|while (?:you|we)(?:'re| are)? \w+ (?:on )?this)\b"
)
# What follows an order for something new, or a role to play, describes that.
_COMMISSION = re.compile(rf"(?im)^{_FILLER}(?:(?:write|create|build|implement|generate) (?:me )?an?|you are an?) ")
_POINTS_BACK = re.compile(
    r"(?i)\b(?:this|these|those)\b(?! (?:repo|repository|project|codebase|code base|team|app|service|machine)\b)"
    r"|\b(?:option|approach|variant|step|point|lines?) (?:\d|[a-d]\b)|(?-i:(?<=\w )[B-D]\b(?![+#]))"
    r"|\bthe (?:first|second|third|last|other|latter|former|same|above)\b(?: one| way| part| for|\W*$)"
    r"|\b(?:that (?:one|way|file|again)|like that|do (?:that|so)|as (?:above|before|discussed))\b|^\W*\d\b"
)
_PRONOUN = re.compile(r"(?i)\b(?:it|its|them|they|that|there|both)\b")
_CHOICE_OF_A_THING = re.compile(r"(?i)\b(?:use|prefer|go with|stick (?:to|with)) (?!(?:it|them|that|both)\b)")
_CUES = re.compile(
    rf"(?i)^{_FILLER}|\b(?:always|never|from now on|going forward|let'?s|please|make sure|think|want|prefer|use|using"
    r"|go with|stick (?:to|with)|decided|remember|again|really|just)\b"
)


class Decision(NamedTuple):
    text: str
    is_standing: bool = False
    """Its wording says that it is to last, and it can be understood alone."""
    stands_if_repeated: bool = False
    """It is a firm choice that can be understood alone."""
    for_all_projects: str = ""
    """Rules for all projects that came with others. They are a fact apart, as only they belong in the profile."""


def decision_in(prompt: str, reply: str = "") -> Decision | None:
    """Return the prompt's standing sentences or, with none, those that may decide something.

    `reply` is what the agent said last, which is quoted if they cannot be understood without it.
    """
    if _ANSWER.match(prompt):  # the user's picks among the options that the agent offered
        picks = (pick for pick in _ANSWER.findall(prompt) if ERASED not in "".join(pick) and "?" not in pick[1])
        text = _joined([f"{question} {pick}" for question, pick in picks if not _NO_CHOICE.search(question)])
        return Decision(text) if text else None
    typed, is_whole = _typed_part(prompt)
    sentences = [each for each in map(str.strip, _BREAK.split(typed)) if each]
    caught = list(_caught(sentences))
    may_last = is_whole and not _FOR_THE_TASK.search(typed.partition("\n")[0].partition(". ")[0])
    commission = _COMMISSION.search(typed)
    lasting = [
        each
        for each in caught
        if _is_clear_alone(each)
        and not _FOR_THE_TASK.search(each)
        and (_FROM_NOW_ON.search(each) or (may_last and not (commission and commission.start() < typed.find(each))))
    ]
    if standing := [each for each in lasting if _is_standing(_QUOTED.sub("X", each))]:
        local = [each for each in standing if not _EVERYWHERE.search(each)] or standing
        others = [each for each in standing if each not in local]
        return Decision(_joined(local), is_standing=True, for_all_projects=_joined(others))
    may_pick = sentences and ERASED not in sentences[0] and not _NUMBERED_LIST.match(typed)
    picked = _OPTION.match(sentences[0]) if may_pick else None
    if picked and not _QUESTION.search(sentences[0]) and (option := _option(reply, picked[1])):
        return _quoting([sentences[0][:_SENTENCE_CHARS], *caught], option)
    if not caught:
        return None
    if _is_clear_alone(caught[0]):
        is_firm = lasting == caught and all(_PLAIN.search(each) or _PREFERENCE.search(each) for each in caught)
        return Decision(_joined(caught), stands_if_repeated=is_firm)
    before = sentences[: sentences.index(caught[0])][-1:]
    if before and ERASED not in before[0] and len(subject_of(before[0])) > 1:
        return Decision(_joined([one_line(before[0], _QUOTE_CHARS), *caught]))
    if question := _question(reply):
        return _quoting(caught, question)
    return Decision(_joined(caught)) if subject_of(" ".join(caught)) else None


def subject_of(text: str) -> list[str]:
    """Return the terms that say what is decided, without those that only say that something is."""
    return [term for term in terms(_CUES.sub(" ", text)) if term not in FUNCTION_WORDS]


def _typed_part(prompt: str) -> tuple[str, bool]:
    """Return a prompt without what was pasted into it, and whether that is short enough to have been typed whole."""
    text = _FENCED.sub("\n", prompt[:_PROMPT_CHARS].replace("’", "'"))
    if paste := _PASTE.search(text):
        text = text[: paste.start()]
    is_whole = len(text) <= _TYPED_CHARS
    if not is_whole:
        first, *others = text.strip().split("\n\n")
        text = "\n".join((first, *(last for last in others[-1:] if _SPEAKER.search(last))))
    lines = (line for line in text.splitlines() if not line.startswith((">", "    ", "\t", "|", "//", "+ ")))
    return "\n".join(_with_scope(lines)), is_whole


def _with_scope(lines: Iterable[str]) -> Iterator[str]:
    """Repeat a line like "In all my projects:" before each item of its list."""
    scope = ""
    for line in lines:
        if scope and line.startswith(("- ", "* ")):
            yield f"{scope} {line[2:]}"
        else:
            scope = line.strip() if _EVERYWHERE.fullmatch(line.strip().removesuffix(":")) else ""
            yield line


def _caught(sentences: list[str]) -> Iterator[str]:
    for sentence in sentences:
        if ERASED in sentence or not 6 <= len(sentence) <= _SENTENCE_CHARS:
            continue
        own = _QUOTED.sub("X", sentence)
        if _QUESTION.search(own) or _UNSURE.search(own) or _FOR_NOW.search(own):
            continue
        if _is_standing(own) or any(each.search(own) for each in (_PLAIN, _PREFERENCE, _HINTED, _AMENDMENT)):
            yield sentence


def _is_standing(sentence: str) -> bool:
    """Say whether it lays down a rule, and does not report what always or never happens."""
    if _FROM_NOW_ON.search(sentence):
        return not _REPORT.search(sentence)
    if everywhere := _EVERYWHERE.search(sentence):
        rest = (sentence[: everywhere.start()] + sentence[everywhere.end() :]).strip(" ,:")
        is_rule = any(each.search(rest) for each in (_PLAIN, _PREFERENCE, _MANNER)) or _is_standing(rest)
        return (is_rule or everywhere.start() == 0) and not _REPORT.search(rest)
    verbs = [verb.lower() for verb in _ORDER.findall(sentence)]
    return bool(any(map(_is_order, verbs)) or _CUSTOM.search(sentence)) and not _REPORT.search(sentence)


def _is_order(word: str) -> bool:
    """Say whether the word after "always" or "never" can be a verb in the imperative."""
    if word in FUNCTION_WORDS:
        return word in ("do", "be", "have", "let")
    return word not in BASE_FORMS and not _NO_VERB.fullmatch(word)


def _is_clear_alone(sentence: str) -> bool:
    """Say whether it names its subject, and points at nothing outside itself."""
    own = _QUOTED.sub("name", sentence)
    if _POINTS_BACK.search(own) or _AMENDMENT.match(own) or not subject_of(own):
        return False
    pronoun = _PRONOUN.search(re.sub(r"(?i)\b(remember|note|sure|agreed|decided) that\b", r"\1", own))
    # A verb and a noun before a pronoun give it something to stand for.
    return not pronoun or len(subject_of(own[: pronoun.start()])) > (0 if _CHOICE_OF_A_THING.search(own) else 1)


def _option(reply: str, label: str) -> str:
    """Return the last line of the reply that offers the option with this number or letter."""
    lines = re.findall(rf"(?im)^[#* -]*((?:option {label}\b|{label}[.):]).+)", reply)
    return lines[-1].replace("**", "") if lines and ERASED not in lines[-1] else ""


def _question(reply: str) -> str:
    """Return the reply's last question, or else its last sentence."""
    sentences = [each.text for each in sentences_in(reply[-_TYPED_CHARS:])]
    return next((each for each in reversed(sentences) if each.endswith("?")), "".join(sentences[-1:]))


def _quoting(sentences: list[str], answered: str) -> Decision:
    return Decision(f'{_joined(sentences)} (in answer to: "{one_line(answered, _QUOTE_CHARS)}")')


def _joined(sentences: list[str]) -> str:
    return " ".join(list(dict.fromkeys(sentences))[:_SENTENCES])
