"""What a column's name says of it."""

import re

_PERSON = r"(u?subj(ect)?|patient|pat|pt|participant|person|individual|case|record|study)"
_SUBJECT_ID = re.compile(
    rf"id|[epr]id|naccid|seqn|mrn|subj(ect)?|patient|participant|id{_PERSON}|{_PERSON}(id|no|nr|num|number|code|key|name)"
)
_ENDS_IN_ID = re.compile(r".*[\W_](?i:id)|.*[a-z](ID|Id)")
_ROW_NUMBER = re.compile(r"(?i:(sample|row|obs)[\W_]?(id|no|number|names)?|index|unnamed: \d+|nr\.?|#)|No\.?")
# IDs that many subjects share as a matter of course.
_CLUSTER = re.compile(
    r"site|cent(er|re)|clinic|hospital|batch|plate|run|lab|fam|house|pair|visit|wave|region|school|group|arm|assay"
    r"|rater|doctor|country|state|cohort|class|type|status|test|sample|dx|diagnos"
)


def names_subjects(name: str) -> bool:
    if _SUBJECT_ID.fullmatch(re.sub(r"[\W_]", "", name.casefold())):
        return True
    return bool(_ENDS_IN_ID.fullmatch(name)) and not _CLUSTER.search(name.casefold())


def names_an_id(name: str) -> bool:
    return names_subjects(name) or bool(_ENDS_IN_ID.fullmatch(name) or _ROW_NUMBER.fullmatch(name))
