"""What a customer's words say about a refund. In these patterns, "$" stands for any amount."""

import re

from storefront.money import without_amounts

# Loose patterns: enough to bring a ticket to the billing desk, never enough to pay it.
_REFUND = r"(?:refund(?:ed)?|reimburse(?:d|ment)?|(?:money|\$) back|back (?:my|the) \$)"
_FILLER = (
    r"a|an|the|my|to|be|get|have|you|me|us|please|kindly|request|receive|issue|process|give|send"
    r"|for|full|partial|small|quick|urgent|immediate|\$"
)
_MENTION = re.compile(
    r"\b(?:refund|reimburs)|(?:money|\$) back|\b(?:back|return|credit) (?:my |me )?\$"
)
_ASKING = re.compile(
    r"(?:^|[.,;:!?-] ?|\b(?:please|pls|kindly|just|and|so|you) )(?:refund|reimburse)"
    r"(?: (?:me|us|my|the|it|this|that|order)\b|:? \$)"
    r"|\b(?:want|need|would like|'d like|requesting|demand|expect|asking for|i request|please"
    rf"|(?:can|could|may) (?:i|we)|(?:can|could|would|will) you|give me|send me) "
    rf"(?:(?:{_FILLER}) ){{0,6}}{_REFUND}"
)
_REFUSAL = re.compile(
    r"(?:\b(?:no|not|never|dont|without|cancel|withdraw|instead of|rather than)|n't) "
    r"(?:(?:really|even|actually|longer|want|need|ask|asking|looking|expect|expecting|requesting"
    rf"|any|that|i|{_FILLER}) ){{0,7}}{_REFUND}"
)
_ENQUIRY = re.compile(
    r"\b(?:polic(?:y|ies)|status|eligible|(?:was|were|been|got|you) refunded|(?:my|the|your|that)"
    r" (?:\$ )?refund|how|when|where|why|what|whether|(?:do|did|does) (?:you|i|we)|showing"
    r"|refund(?: of \$)? (?:received|has|was|is|arrived))\b"
)

# The strict grammar: a request that has the amount as its object, and ends as a request does.
_PLEASE = r"(?:(?:please|pls|plz|kindly|just),? )*"
_ORDER = (
    r"(?:(?:my |the |this )?order(?: number| no| id)?:?(?: #? ?[\w-]*\d[\w-]*)?|#?[\w-]*\d[\w-]*)"
)
_A_REFUND = (
    rf"(?:(?:an? )?(?:partial |full |small |urgent |immediate )?(?:\$ (?:partial )?refund"
    rf"|refund(?: (?:on|for) {_ORDER})?(?: of| for|:)? \$)|(?:my |the )?\$ (?:back|refunded))"
)
_PAY = (
    rf"(?:(?:refund|reimburse)(?: me| us)?(?: {_ORDER},?(?: for| by)?| the| my|:)? \$"
    rf"|(?:issue|process|give|send)(?: me| us)? (?:{_A_REFUND}|back (?:my |the )?\$))"
)
_WISH = (
    r"(?:(?:i|we) )?(?:really |just |urgently |therefore )?(?:want|need|request|demand|expect"
    r"|require|would (?:like|appreciate))|(?:i|we)'?d (?:like|appreciate)"
    r"|(?:i am|i'm|we are) (?:requesting|asking for|writing to (?:request|ask for))"
)
_PLAIN = re.compile(
    rf"(?:^|[.,;:!?] |- |\b(?:and|so|hi|hello|hey|{_ORDER}) | (?=please ))"
    rf"{_PLEASE}(?P<request>{_PAY}|refund request(?: of| for|:) \$"
    rf"|(?:{_WISH}) (?:(?:to (?:get|have|request|ask for) )?{_A_REFUND}|you to {_PAY}"
    r"|to be (?:refunded|reimbursed) \$)"
    rf"|(?:can|could|would) you {_PLEASE}{_PAY}"
    rf"|(?:can|could|may) (?:i|we) {_PLEASE}(?:get|have) {_A_REFUND}"
    rf"|{_A_REFUND}(?=(?: (?:on|for) {_ORDER})?,? please\b)"
    rf"|(?:(?:i was|you) )?overcharged(?: me)?(?: by)? \$(?: (?:on|for) {_ORDER})?[,.]? (?:so )?"
    rf"{_PLEASE}refund (?:it|me|that|the difference))"
    r"(?= ?(?:$|[.,;:!?(-])| (?:please|pls|back|now|today|asap|urgently|thanks|thank you|because"
    rf"|as|since|due to|for|(?:on|from) {_ORDER}|to (?:my|the) (?:card|account|original|bank)"
    r"|per|it|the|order|i)\b| #)"
)
_COURTESY = re.compile(
    r"let me know if[^.!?]*|if (?:possible|you can)|as soon as (?:possible|you can)"
)
# Whatever else the message says must not put a condition on the request, take it back,
# date it, give it to somebody else, or point at another sum or order.
_DOUBT = re.compile(
    r"\b(?:if|unless|otherwise|or|once|until|provided|assuming|failing|in case|should|suppose|but"
    r"|maybe|might|may|perhaps|later|tomorrow|next (?:week|month)|in (?:the )?future|after"
    r"|as soon as|in the event|else|next time|in theory|yesterday|oops|by mistake|all good|update"
    r"|when (?:you|it (?:is|arrives)|i (?:return|send))|(?:on|upon) (?:returns?|receipt)|someday"
    r"|never ?mind|ignore|disregard|kidding|joking|jk|forget|changed my mind|actually|scratch"
    r"|cancel (?:that|this|it)|wait|hold|no (?:need|longer|thanks)|not (?:yet|now|really|needed"
    r"|necessary|that)|(?:don't|dont|do not) (?:do|bother|send|pay|process|think)|keep the|sure"
    r"|instead|rather|credit|voucher|replacement|either|hypothetical\w*|test(?:ing)?|example"
    r"|already|again|earlier|previous\w*|second|reminder|follow\w* up|still|pending|waiting"
    r"|promised|asked|requested|resolved|sorted|last time|re|fwd?|status|polic(?:y|ies)|eligible"
    r"|said|says|say|told|wrote|nobody|no one|whether|wonder\w*|how|why|what|where"
    r"|each|every|both|apiece|minus|plus|half|rest|(?:other|another|different|wrong) (?:one|order)"
    r"|not (?:on|for|from))\b|[\"“”>?]|[.,!] ?no\W*$"
)


def may_want_refund(text: str) -> bool:
    """False for a message with no word of a refund, a question about one, or a refusal."""
    text = _normal(text)
    if not _MENTION.search(text):
        return False
    rest = _REFUSAL.sub("~", text)
    if _ASKING.search(rest) or _PLAIN.search(rest):
        return True
    return rest == text and not _ENQUIRY.search(text)


def plainly_asks(text: str) -> bool:
    """Whether the message is a request for its amount, now, and nothing more complicated.

    Only this lets money move unreviewed. It knows a few forms, and all others are a no.
    """
    text = _COURTESY.sub("", _normal(text))
    if not _MENTION.search(text) or not (match := _PLAIN.search(text)):
        return False
    before, after = text[: match.start("request")], text[match.end() :]
    if match["request"].startswith(("can", "could", "would you", "may")):
        after = re.sub(r"^([^.?]*)\?", r"\1.", after)  # the request's own question mark
    rest = f"{before}~{after}"
    return not ("$" in after or _MENTION.search(rest) or _DOUBT.search(rest))


def wants_everything(text: str) -> bool:
    return bool(re.search(r"\bfull refund\b|\bin full\b", text, re.IGNORECASE))


def _normal(text: str) -> str:
    # A line that starts with a capital is a new sentence, with or without a full stop.
    text = re.sub(r"(?<=[^\s.,;:!?])[ \t\r]*+\n\s*+(?=[A-Z])", ". ", text)
    return without_amounts(text).replace("’", "'").replace("–", "-").replace("—", " - ")
