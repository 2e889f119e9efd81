"""What the keyword index knows of English, beyond its stemmer."""

_FUNCTION_WORDS = """
    a about above after again all also am an and any are as at be because been before being below between both but by
    can could did do does doing down during each ever few for from had has have having he her here hers him his how i
    if in instead into is it its itself just let many me might more most much my myself no nor not of off on once only
    or other our ours out over own rather same shall she should so some such than that the their them then there these
    they this those though through to too under until up us very was we were what when where whether which while who
    whom whose why will with would you your yours d ll m re s t ve aren couldn didn doesn don hasn haven isn shouldn
    wasn weren wouldn
"""
_IRREGULAR_FORMS = """
    become became, begin began begun, blow blew blown, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
    fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
    freeze froze frozen, get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lead led, leave left, lose lost, make made, mean meant,
    meet met, override overrode overridden, pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden,
    run ran, say said, see saw seen, sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken,
    spend spent, stand stood, stick stuck, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wake woke, wear wore worn, write wrote written, child children
"""

FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
"""They shape a question, and say nothing of its subject."""

BASE_FORMS = {form: forms[0] for forms in map(str.split, _IRREGULAR_FORMS.split(",")) for form in forms[1:]}
"""A question asks "why did we choose", and the answer says "chose". No stemmer joins those."""
