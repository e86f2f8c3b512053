"""What a column's name says of it."""

import re

_PERSON = r"(u?subj(ect)?|patient|pat|pt|participant|person|individual|case|record|study)"
_SUBJECT_ID = re.compile(
    rf"id|[epr]id|naccid|seqn|mrn|subj(ect)?|patient|participant|id{_PERSON}|{_PERSON}(id|no|nr|num|number|code|key|name)"
)
_ENDS_IN_ID = re.compile(r".*[\W_](?i:id)|.*[a-z](ID|Id)")
_ROW_NUMBER = re.compile(
    r"(?i:(sample|row|obs)[\W_]?(id|no|number|names)?|index|unnamed: \d+|nr\.?|#|redcap_\w+)|No\.?"
)
FEATURE = re.compile(
    r"gene|probe|symbol|ens[a-z]*[gt]\d|ensembl|entrez|feature|protein|transcript|marker|id_ref|_at$|^ilmn|^g_?\d+$"
    r"|metabolit|compound|biochemical|peptide|mirna|^hsa-|^cg\d{6}|^hmdb|uniprot|taxon|^(otu|asv)|^lipid.?(id|name)"
)
_ANALYTE = re.compile(
    r"(lb|vs|pc|is)?(analyte|assay|target|test|param(eter)?|gene|protein|(bio)?marker|variable|measure|compound|metabolite"
    r"|cytokine|antigen|detector|probe|feature|olink|uniprot)[\W_]?(name|id|cd|code|symbol)?"
)
_VALUE = re.compile(
    r"value|result|npx|aval|[a-z]{2}(orres|stres[nc])|(calc\w*\W*)?conc(entration)?|level|expression|mfi"
)
_CYCLES = re.compile(r"(.*[\W_])?c[tqpт]([\W_].*)?")
# What a read counter could give to no gene.
_COUNTER = re.compile(
    r"__\w+|n_(unmapped|multimapping|nofeature|ambiguous)|unassigned_\w+"
    r"|no_feature|ambiguous|too_low_aqual|not_aligned|alignment_not_unique"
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


def skeleton(word: str) -> str:
    """What numbered names, such as S1 and S20, have in common."""
    return re.sub(r"\d+", "0", word)


def names_analytes(name: str) -> bool:
    return bool(_ANALYTE.fullmatch(name.casefold()))


def names_cycles(name: str) -> bool:
    """Whether it is a qPCR's Ct, where nothing detected is a high value."""
    return bool(_CYCLES.fullmatch(name.casefold()))


def names_any_value(name: str) -> bool:
    """Whether it names a result without saying of what."""
    return bool(_VALUE.fullmatch(name.casefold())) or (names_cycles(name) and len(name) == 2)


def names_a_counter(name: str) -> bool:
    return bool(_COUNTER.fullmatch(name.casefold()))


def names_people(name: str) -> bool:
    return bool(_SUBJECT_ID.fullmatch(re.sub(r"[\W_]", "", name.casefold())))


def names_subjects(name: str) -> bool:
    other = re.search(f"{_CLUSTER}|sample", name.casefold()) or names_analytes(name)
    return names_people(name) or (bool(_ENDS_IN_ID.fullmatch(name)) and not other)


def names_an_id(name: str) -> bool:
    return names_subjects(name) or bool(_ENDS_IN_ID.fullmatch(name) or _ROW_NUMBER.fullmatch(name))
