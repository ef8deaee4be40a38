"""What a customer's words say about a refund and about orders."""

import re
from enum import Enum

from storefront.money import without_amounts


class Intent(Enum):
    REQUEST = "plainly asks for a refund"
    UNCLEAR = "may be asking for a refund"
    NONE = "does not ask for a refund"


_REFUND = r"(?:refund(?:ed)?|reimburse(?:d|ment)?|(?:money|\$) back)"
_FILLER = (
    r"a|an|to|be|get|have|you|me|us|please|kindly|request|receive|issue|process|give|send|for"
    r"|full|partial|small|quick|urgent|immediate|\$|my(?= money| \$)"
)
_MENTION = re.compile(r"\b(?:refund|reimburs)|(?:money|\$) back")
_REQUEST = re.compile(
    r"(?:^|[.,;:!?-] ?|\b(?:please|pls|kindly|just|and|so|urgent|urgently|you) )"
    r"(?:refund|reimburse)(?: (?:me|us|my|the|it|this|that|order|of|for|request|please)\b|:? [$#])"
    r"|(?:\b(?:want|need|would like|'d like|requesting|demand|expect|asking for|i request"
    r"|(?:can|could|may) (?:i|we)|(?:can|could|would|will) you|please|give me|send me)"
    rf"|^(?:issue|process)) (?:(?:{_FILLER}) ){{0,6}}{_REFUND}"
    rf"|{_REFUND},? (?:please|needed|requested\b(?! \w))|^\$ refund\b"
)
_REFUSAL = re.compile(
    r"(?:\b(?:no|not|never|dont|without|cancel|withdraw|instead of|rather than)|n't) "
    r"(?:(?:really|even|actually|longer|want|need|ask|asking|looking|expect|expecting|requesting"
    rf"|the|my|any|that|{_FILLER}) ){{0,7}}{_REFUND}"
)
_ENQUIRY = re.compile(
    r"\b(?:polic(?:y|ies)|status|eligible|hypothetical\w*|already|earlier|previous|promised"
    r"|pending|waiting|refunded me|(?:was|were|been|got|you) refunded|(?:my|the|your|that) "
    r"(?:\$ )?refund|how|when|where|why|what|whether|(?:do|did|does) (?:you|i|we)|thanks? for"
    r"|thank you for)\b"
)
# A request that hangs on a condition, is taken back, or is somebody else's.
_HEDGE = re.compile(
    r"\b(?:if|unless|otherwise|or|maybe|might|later|in case|suppose|never ?mind|ignore|disregard"
    r"|kidding|joking|forget|changed my mind|actually|scratch|wait|hold off|said|says|told|wrote"
    r"|last time|yet|nobody|no one|think|sure|wrong to|don't|dont|do not|no longer|no need"
    r"|not (?:needed|necessary|required|wanted)|no thanks)\b|[\"“”]|\?\W*no\b"
)
_ID = r"[a-z0-9]++(?:[-_][a-z0-9]++)*+"
_NAMED_ORDER = re.compile(rf"(?:\borders?\b(?: (?:number|no\.?|id|is))*:? ?#? ?|# ?)({_ID})")
_WORD = re.compile(_ID)


def refund_intent(text: str) -> Intent:
    """REQUEST is the only answer that lets money move unreviewed, so any doubt is UNCLEAR."""
    text = without_amounts(text).replace("’", "'")
    if not _MENTION.search(text):
        return Intent.NONE
    refusal, enquiry = _REFUSAL.search(text), _ENQUIRY.search(text)
    if _REQUEST.search(_REFUSAL.sub("~", text)):
        return Intent.UNCLEAR if refusal or enquiry or _HEDGE.search(text) else Intent.REQUEST
    return Intent.NONE if refusal or enquiry else Intent.UNCLEAR


def wants_everything(text: str) -> bool:
    return bool(re.search(r"\bfull refund\b|\bin full\b", text, re.IGNORECASE))


def order_references(text: str) -> set[str]:
    """What the text calls an order, as in "order 8492" or "#A-17". In lower case."""
    return {word for word in _NAMED_ORDER.findall(without_amounts(text)) if _has_digit(word)}


def possible_orders(text: str) -> set[str]:
    """Every word that might be an order id, whether or not the text calls it one."""
    text = without_amounts(text)
    bare = {word for word in _WORD.findall(text) if len(word) > 2 and _has_digit(word)}
    return bare | set(_NAMED_ORDER.findall(text))


def unexplained_numbers(text: str) -> set[str]:
    """Numbers that the text does not call an order or an amount."""
    return set(filter(_has_digit, possible_orders(text))) - order_references(text)


def _has_digit(word: str) -> bool:
    return any(character.isdigit() for character in word)
