"""Which desk a message belongs to, from the general vocabulary of customer support."""

import re
from collections import Counter
from typing import Literal

Topic = Literal["billing", "shipping", "tech", "general"]


def _words(*patterns: str) -> re.Pattern[str]:
    """Whole words only: "charger" is not "charge"."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


_NOT = r"(?:not|never|no longer|cannot|unable to|\w+n't|cant|wont|doesnt|isnt|didnt|hasnt|havent)"
_GOODS = r"(?:new |replacement )?(?:order|items?|card|goods|purchase)"
_APP = r"(?:app|application|site|website|internet|network|computer|printer|router)"

_CUES: dict[Topic, re.Pattern[str]] = {
    "billing": _words(
        r"bill(?:s|ed|ing)?|invoices?|receipts?|statements?|refund\w*|reimburs\w+|money back",
        r"(?:over|sur|double-?)?charg(?:e|es|ed|ing)|chargeback|fees?|pay|paying|payments?",
        r"paid (?:twice|double|too much)|autopay|owe|owed|overdue|past due|due date|amount due",
        r"debited|deducted|transactions?|disputes?|late penalty|prorated",
        r"card (?:was |is |got |keeps getting )?declined|direct debit|(?:outstanding|unpaid) \w+",
        r"(?:took|taken|taking) (?:\S+ ){0,3}(?:from|out of) my (?:bank|account|card)|overpaid",
    ),
    "shipping": _words(
        r"ship(?:s|ped|ping|ments?)?|deliver\w*|dispatch\w*|track(?:ing|ed)?|parcels?|couriers?",
        r"(?:my|the|a|our) packages?|arriv(?:e|es|ed|al|ing)|in transit|postage|fedex|dhl|usps",
        r"(?:in|by|through) the (?:mail|post)|mailed|expedit\w+|(?:wrong|missing) items?|eta",
        r"order status|status (?:\w+ ){1,4}order|(?:get|be|still not|still isn't) here",
        r"(?:where|when|update on|check on|happened to)(?:'s)? (?:[\w']+ ){0,5}orders?",
        rf"(?:{_NOT}|yet to|until|till|when|how long|how soon) (?:\w+ ){{0,5}}"
        rf"(?:rec(?:ei|ie)v\w+|get|got|gotten|expect) (?:my|the) {_GOODS}",
        rf"{_GOODS} (?:\w+ ){{0,2}}{_NOT} (?:yet )?(?:come|came|here|shown up)",
        rf"(?:waiting for|waiting on|where is|where's) (?:my|the) {_GOODS}|on (?:its|the) way",
        r"orders? (?:\w+ ){0,2}(?:late|delayed|lost|missing|stuck)|customs|shipper|sent out",
    ),
    "tech": _words(
        r"crash\w*|bugs?|buggy|glitch\w*|freez(?:es|ing)|froze|hangs|malfunction\w*|broken",
        r"pass ?(?:word|code|phrase)s?|log(?:ging)?[ -]?(?:in|on|into)|sign(?:ing)?[ -]?in",
        r"locked out|two-factor|2fa|(?:verification|access) code|(?:re|un)?install\w*|reboot\w*",
        r"(?:forgot|forgotten|reset) (?:my|the) (?:code|pin|username)|error (?:message|code)s?",
        r"software|firmware|servers?|outages?|browser|wi-?fi|bluetooth|troubleshoot\w*|laggy",
        r"(?:latest|new|newest) version|(?:app|system) updates?|update (?:my|the) app",
        rf"{_APP} (?:\w+ ){{0,2}}(?:down|slow|stuck|issues?|problems?|errors?)",
        rf"(?:issues?|problems?|trouble|errors?) (?:with|in|on) (?:my|the|your) {_APP}",
        r"tech(?:nical)? (?:support|issues?|problems?)|(?:blank|black|blue) screen|disconnecting",
        rf"(?:{_NOT}|stopped|stops|fails? to) (?:(?:work|load|respond|sync|connect|launch|start"
        r"|upload|download)(?:ing)?|running|opening|turn(?:ing)? on)|won't open",
        rf"{_NOT} (?:able to )?(?:access|get into)",
        r"(?:an?|this|the same|getting) error(?! (?:in|on))",
        r"keeps? (?:closing|restarting|dropping|failing|timing out|logging me out)|buffering",
        r"(?:no|lost|slow|bad) (?:internet|connection|signal|sound|audio)|unresponsive|overheat\w+",
    ),
    "general": _words(
        r"(?:opening|business|office|store|working|your) hours|(?:are|do) you (?:open|close)",
        r"countr(?:y|ies)|where are you (?:located|based)|careers?|hiring|newsletter",
        r"how old|age|old enough|years old|minors|teen(?:s|agers?)|underage",
        r"(?:open|create|make|get) an account|account for my",
        r"(?:chat ?|ro)?bot|artificial intelligence|an ai|(?:real|actual|live) (?:person|human)",
        r"(?:are you|you are|you're|is this|(?:talking|speaking|chatting) (?:to|with))"
        r" (?:\w+ ){0,2}(?:human|person|computer|machine|real|ai|automated)",
        r"(?:what|how) (?:\w+ ){0,5}(?:can you|you can|you able to) (?:do|help|answer|assist)",
        r"what (?:\w+ ){0,5}(?:can i|i can|may i) ask|who are you|your name",
        r"(?:what|which|kinds? of|sorts? of|types? of) (?:subjects|topics|questions)",
    ),
}
# Thanks is the topic only of a short message that asks for nothing.
_THANKS = _words(r"thanks?|thankful|grateful|appreciated?|cheers|good ?bye|bye|(?:great|big) help")
_ASKS = _words(
    r"but|can|could|please|how|what|when|where|why|my|not|if|cancel",
    r"(?:need|want|like)(?! to (?:thank|say))",
)
# Beside a device, "charge" may be its battery. Money words settle it.
_DEVICE = _words(r"laptop|phone|tablet|battery|device|watch|headphones|earbuds|cable|charger")
_CHARGE = _words(r"charg(?:e|es|ed|ing)")
_MONEY = re.compile(r"\$|\b(?:twice|extra|dollars?|card|account|bill|(?:was|been|got) charged)\b")
_REFUND = re.compile(r"\b(?:refund|reimburs|money back)", re.IGNORECASE)


def evidence(text: str) -> Counter[Topic]:
    """How many cues the text holds for each topic."""
    text = " ".join(text.lower().replace("’", "'").split())
    found = Counter({topic: len(cues.findall(text)) for topic, cues in _CUES.items()})
    if _CHARGE.search(text) and _DEVICE.search(text) and not _MONEY.search(text):
        found["tech"] += 1
    if not +found and len(text) < 80 and _THANKS.search(text) and not _ASKS.search(text):
        found["general"] += 1
    return +found


def topic_of(text: str) -> Topic | None:
    """The topic when the rules are sure, and None when they find no topic or several."""
    if _REFUND.search(text):
        return "billing"  # whatever the reason for it: a late parcel, a broken app
    found = evidence(text)
    return next(iter(found)) if len(found) == 1 else None
