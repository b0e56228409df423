"""The names that labs give their columns. They lead to advice, and never to a silent guess."""

import re
from collections.abc import Iterable

from reinstate.data.cells import header_name

_ID = r"(_?(id|no|nr|num|number|n|code|index))?"
# For each role, patterns of whole names in their standard spelling, the likeliest first.
PATTERNS = {
    "subject": (
        rf"(subject|participant|subj|sub|ppt|pp|person)s?{_ID}",
        r"participant.*id|p?id|s|worker_?id|prolific_?p?id|sona_?id|run_id|user_?id|uniqueid",
        r"response_?id|json_part",
    ),
    "session": (rf"(session|sess|ses)s?{_ID}",),
    "list": (rf"list{_ID}", rf"(?!trial_index)(trial|block|round){_ID}", r".*\.this_?n"),
    "position": (
        r"(serial|ser|in|input|study|enc|list|pres(entation)?|word|item)_?(pos|position|order)|sp",
        r"pos|position|order|input",
    ),
    "item": (r"(item|word)(_?name)?|stim|stimulus|target", r".*(word|item|stim).*"),
    "output": (r"(output|out|recall|rec|response|resp)_?(pos|position|order|rank)|output|op",),
    "recalled": (r"(is_|was_)?(recalled|remembered|correct)|recall|acc|accuracy|scored?|hit",),
    "study_words": (r".*(word|item|stim|stud|pres|target|encod).*",),
    "recall_words": (r".*(respons|resp|recall|answer|typed|textbox|output).*|rec|r|q\d*",),
    "recalls": (r".*recall.*|rec.*", r".*(respons|output).*"),
}


def likely_columns(role: str, names: Iterable[str]) -> list[str]:
    """The names that may have this role, the likeliest first."""
    headers = {name: header_name(name) for name in names}
    found = []
    for pattern in PATTERNS[role]:
        found += [name for name, header in headers.items() if re.fullmatch(pattern, header)]
    return list(dict.fromkeys(found))
