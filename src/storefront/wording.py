"""Whether a request is so plain that it can only mean the whole order.

"The full amount" may be that of an order or of its postage, and no list of words can tell which.
So a request counts only if nothing else is in it: one word that is not listed here, such as
"postage" or "not", and the customer is asked for a figure. A missing word costs one question.
"""

import re

from storefront.records import Order
from tutorial_kit.dollars import as_dollars, sums_in

_WHOLE = re.compile(
    r"(?<!thanks )(?<!thanks for )(?<!that is )"
    r"\b(?:all|everything|full|fully|whole|entire|complete|total|my money back|100 ?%"
    r"|alles|(?:voll|ganz|gesamt|komplett)(?:e[nrs]?)?|tout|totalité|complet|intégral"
    r"|todo|completo|tutto|tudo|всё|全額|全额|全部)(?!\w)"
)
_REFUND = re.compile(r"refund|reimburs|\bback\b|erstatt|zurück|rembours|reembols")
_FILLER = """
    a an the my this these that of for on in to and it them i i'd i'm me we you can could would will
    do like want need get give have issue send just please pls thanks thank hi hello dear yes now
    meant am request requesting return card is be fine order number purchase money amount sum price
    paid thing lot dollars usd bucks
    ich sie mir möchte will bitte danke ja guten tag hallo den die das der meine mein für von
    bestellung betrag kaufpreis geld
    je vous me veux voudrais merci oui bonjour le la un de du ma pour commande montant
    quiero por favor gracias sí hola el del mi para pedido importe dinero
"""
_KNOWN = frozenset(_FILLER.split())

_VERB = r"(?:is|are|was|were|has|have|does|do|did|came|broke|\w+ed|\w+n't)\b"
_UNMISTAKABLE = re.compile(r"\b(?:full|complete|total) refund|\ball (?:of )?my money")
_FIGURE = re.compile(r"\d++(?:[.,]\d++)*+")
_SENTENCE = re.compile(r"[.!?;](?:\s|$)|\n\n")
_CLAUSE = re.compile(r",\s|\s(?:and|so|-)\s")
_REASON = re.compile(
    rf"\b(?:because|since)\b|(?:,|\bas) (?:it's|(?:it|they|(?:the )?@) (?:\w+ )?{_VERB})"
)


def clauses(text: str) -> list[str]:
    return [clause for sentence in _SENTENCE.split(text) for clause in _CLAUSE.split(sentence)]


def is_bare(text: str) -> bool:
    """Whether the text has only figures and the words of a plain request."""
    words = re.findall(r"[^\W\d]+(?:'\w+)?", _WHOLE.sub(" ", text))
    return all(word in _KNOWN or _REFUND.search(word) for word in words)


def asks_for_all(messages: list[str], order: Order) -> bool:
    """Whether the customer's latest word on the sum is a plain request for the whole order."""
    *earlier, latest = (_marked(message, order) for message in messages)
    if not (_WHOLE.search(latest) or re.search(r"\d", latest)):
        names_the_order_only = earlier and is_bare(latest.partition("\n\n")[0])
        return bool(names_the_order_only) and asks_for_all(messages[:-1], order)
    requests = _requests(latest, in_answer=bool(earlier))
    if not all(map(is_bare, requests)) or not any(map(_WHOLE.search, requests)):
        return any(_is_the_full_sum(clause, order) for clause in clauses(latest))
    figures = _FIGURE.findall(_WHOLE.sub(" ", " ".join(requests)))  # "50% of my money back"
    figures += sums_in(" ; ".join(filter(is_bare, clauses(latest))))  # "$20 would do"
    if set(map(as_dollars, figures)) - {order.total, order.left}:
        return False
    if any(not is_bare(word) for word in re.findall(rf"@ (?!{_VERB}|as\b)([^\W\d]+)", latest)):
        return False  # a "laptop sleeve" is no laptop
    if any(_WHOLE.search(r) and re.search(r"[@#]|\border\b", r) for r in requests):
        return True
    # What is left, such as "all of it", may point back to a part that was spoken of before.
    if asked := list(filter(_REFUND.search, clauses("\n\n".join(earlier)))):
        return all(map(is_bare, asked))
    if not _REFUND.search(latest):
        return False
    if _UNMISTAKABLE.search(latest) or is_bare(latest.partition("\n\n")[0]):
        return True
    fault = re.search(rf"\b(?:the|these|this|my) @ {_VERB}(.*?)(?:\n\n|$)", latest, re.DOTALL)
    return bool(fault and not sums_in(latest) and all(map(is_bare, clauses(fault[1])[1:])))


def _marked(text: str, order: Order) -> str:
    """With # for the order's number, and @ for its item: "the damaged dock" is "the @"."""
    text = re.sub(rf"\b{re.escape(order.id.lower())}\b", "#", re.sub("[@#]", " ", text))
    if names := "|".join(re.findall(r"\w+", order.item.lower())):
        item = rf"(?:{names})s?\b"
        text = re.sub(rf"\b{item}(?:[ -]{item})*+", "@", text)
    return re.sub(r"\b(the|my|this|these) [^\W\d]+ @", r"\1 @", text)


def _requests(text: str, *, in_answer: bool) -> list[str]:
    """Each sentence from where it starts to speak of a refund, up to any reason that it gives."""
    found = []
    for sentence in _SENTENCE.split(text):
        for part in _REASON.split(sentence):
            pieces = _CLAUSE.split(part)
            for index, piece in enumerate(pieces):
                if _REFUND.search(piece) or (in_answer and _WHOLE.search(piece) and is_bare(piece)):
                    leads_in = re.match(r"\s*(?:as )?(?:for|on|about|regarding|if)\b", part)
                    found.append(" ".join(pieces[0 if leads_in else index :]))
                    break
    return found


def _is_the_full_sum(clause: str, order: Order) -> bool:
    """As in "refund the full $89"."""
    sums = set(map(as_dollars, sums_in(clause)))
    return sums == {order.left} and bool(_WHOLE.search(clause)) and is_bare(clause)
