"""Everyday English, and the everyday words of programming. Alone, none of them gives anything away."""

from betterdb.core.english import BASE_FORMS, FUNCTION_WORDS

_WORDS = """
    able accept access account across act action actual add address admin afternoon against ago agree ahead allow almost
    alone along already always amount another answer anyone anything anyway api app appear apply approach area argument
    around array ask assume attempt available avoid away back bad base basic bash behind believe best better big bit
    block body book bottom box branch browser bug busy button cache call cannot card care case cat cause cd certain
    chance change chat check choice class clean clear click client close code column command comment commit common
    company compare complete config confirm connect consider contact contain content context continue copy correct cost
    count couple course cover create current customer cut data database date day deal debug decide decision default
    define delete depend deploy describe design detail dev develop diff different direct directory discuss doc document
    done double due early easy echo edit effect either else email empty end enough enter entry env environment error
    even evening event every everyone everything exact example exist expect explain export extra fact fail failure false
    far fast feature field figure file fill final fine finish first five fix flag flow folder follow form format forward
    four free fresh friday front full function further future general git good great grep group guess half hand handle
    happen hard head header hello help high home hook hope host hour however http https id idea ignore image import
    important include index info information input inside install interest internal issue item job join js json key kind
    large last late later latest learn least less level library life light like likely limit line link list little live
    load local lock log login long look loop lot low ls main manage mark match matter may maybe md member memory mention
    merge message method middle migration mind minute miss mode model module moment monday month morning move must name
    near need never new news next nice night nobody node none normal note nothing notice now npm null number object
    offer office often ok okay old one open option order origin output outside package page part pass password past path
    pattern people per perhaps person phone pick piece place plan play please point port possible post prefer prepare
    present pretty previous print private probably problem process prod product production program project proper
    provide public pull push put py python query question queue quick quiet quite raise rate reach read ready real
    reason receive recent record reference release remain remember remove rename repeat replace reply repo report
    repository request require response rest result retry return review right role room root route row rule safe
    saturday save schema screen script search second secret section seem select server service session set setting setup
    several share short side sign simple since single site size skip slow small someone something soon sorry sort source
    space speed src stage start state status stay step still stop store string style suggest summary sunday support sure
    switch system table tag talk target task team test text thank thing third three thursday ticket time title tmp today
    together token tomorrow tonight tool top total touch track true try ts tuesday turn two txt type unit unless update
    upon url use user usual valid value variable version via view wait walk want warn watch way web wednesday week well
    whatever whole window within without word work worker world wrong year yes yesterday yet
"""
_COMMON = frozenset(_WORDS.split()) | FUNCTION_WORDS | set(BASE_FORMS) | set(BASE_FORMS.values())
_ENDINGS = (("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("ied", "y"), ("ly", ""))
_VERB_ENDINGS = ("ed", "ing", "er", "est")


def is_common(word: str) -> bool:
    """Tell whether a lower-case word is an everyday one, or a regular form of one."""
    forms = [word.removesuffix(ending) + added for ending, added in _ENDINGS if word.endswith(ending)]
    for stem in (word.removesuffix(ending) for ending in _VERB_ENDINGS if word.endswith(ending)):
        if len(stem) > 2:
            forms += [stem, stem + "e", stem[:-1] if stem[-1] == stem[-2] else stem]
    return not _COMMON.isdisjoint(forms)
