"""What a column's name says of it."""

import re

_PERSON = r"(u?subj(ect)?|patient|pat|pt|participant|person|individual|case|record|study)"
_SUBJECT_ID = re.compile(
    rf"id|[epr]id|naccid|seqn|mrn|subj(ect)?|patient|participant|id{_PERSON}|{_PERSON}(id|no|nr|num|number|code|key|name)"
)
_ENDS_IN_ID = re.compile(r".*[\W_](?i:id)|.*[a-z](ID|Id)")
_ROW_NUMBER = re.compile(r"(?i:(sample|row|obs)[\W_]?(id|no|number|names)?|index|unnamed: \d+|nr\.?|#)|No\.?")
FEATURE = re.compile(
    r"gene|probe|symbol|ens[a-z]*[gt]\d|ensembl|entrez|feature|protein|transcript|marker|id_ref|_at$|^ilmn|^g_?\d+$"
)
# What many subjects share as a matter of course.
_CLUSTER = (
    r"site|cent(er|re)|clinic|hospital|batch|plate|run|lab|fam(ily)?|house(hold)?|pair|visit|wave|region|school|group"
    r"|arm|assay|rater|doctor|country|state|cohort|class|type|status|test|dx|diagnos(is)?|village|district|cluster"
)


def names_a_cluster(name: str) -> bool:
    return bool(re.fullmatch(rf"({_CLUSTER})[\W_]?(id|name)?", name.casefold()))


def names_a_feature(name: str) -> bool:
    return bool(FEATURE.search(name.casefold())) or name.casefold() in ("name", "sample")


def names_subjects(name: str) -> bool:
    if _SUBJECT_ID.fullmatch(re.sub(r"[\W_]", "", name.casefold())):
        return True
    return bool(_ENDS_IN_ID.fullmatch(name)) and not re.search(f"{_CLUSTER}|sample", name.casefold())


def names_an_id(name: str) -> bool:
    return names_subjects(name) or bool(_ENDS_IN_ID.fullmatch(name) or _ROW_NUMBER.fullmatch(name))
