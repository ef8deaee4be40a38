"""Reading sums of money as people write them. It imports nothing of ADK.

A loose pattern finds a sum together with whatever changes its value, and a strict one then reads
it. So "$5 million", "-$50" and "$20 CAD" are found whole, and none is read as a number of dollars.
Neither can tell what a sentence means: a person must still say yes to a sum found in prose.
"""

import re
from decimal import Decimal

_DOLLARS = r"d[oó]ll?ar(?:e?s)?"
_PLAIN_SUM = re.compile(
    rf"""
    (?:usd\ ?\$?|us\ ?\$|\$)?\ ?
    (?=\.?[0-9])
    (?P<whole> [0-9]{{0,15}} | [1-9][0-9]{{0,2}}(?:,[0-9]{{3}}){{1,4}} )
    (?P<cents> \.[0-9]{{1,2}} | ,[0-9]{{2}}(?=.) )?  # "49,90 $" has cents; "$1,29" may be a slip
    (?:\ ?(?:us\$|\$|usd|(?:us\ )?{_DOLLARS}|bucks))?
    """,
    re.VERBOSE | re.IGNORECASE,
)

_MINUS = r"(?:[-−－\u2010-\u2013]|\b(?:minus|negative)\ )"
_DIGITS = r"\.?\d++(?:[.,'’/–-]\d++){0,8}+"  # with no limit, "1-1-1..." takes quadratic time
_FIGURE = rf"(?:\d{{1,3}}(?:\ \d{{3}}\b){{1,8}}+)?+(?:{_DIGITS})?+(?<=\d)"  # "1 000" is one figure
_MILLIONS = r"[a-z]{1,6}illi?[oó]n(?:e[sn]?)?|mil+|mio|mln|[mb]n?|mm"
_SCALE = rf"(?:dozen|hundred|thousand|grand|k|lakh|crore|{_MILLIONS})s?"
_CODE = r"(?:usd|aud|cad|cdn|nzd|sgd|hkd|twd|mxn|ars|clp|cop|brl|eur|gbp|jpy|cny|inr|chf)"
_COUNTRY = r"(?:canadian|australian|new\ zealand|singapore|hong\ kong|taiwan|mexican)"
_CURRENCY = rf"(?:(?:(?:us|{_COUNTRY})\ )?{_DOLLARS}|bucks|cents?|euros?|pesos?|{_CODE})"
_SYMBOL = r"(?:(?:\b(?:ca|au|nz|sg|hk|mx)\ |\b[a-z]{1,2})?[$€£¥₹])"
_RATE = r"(?:each|apiece|per\ \w+|(?:a|an|every)\ (?:hour|day|night|week|month|year|piece)|percent)"
_JOINER = r"(?:\ (?:to|or|times)\ |\ ?[x×*+]\ ?)"

_ANY_SUM = re.compile(
    rf"""
    (?:(?<![\w.,\#])\d{{1,3}}{_JOINER})?                         # the 3 of "3 x $20"
    {_MINUS}?
    (?:
        (?:\b{_CODE}\ ?\$?|{_SYMBOL})\ ?[-−–]?(?=\.?\d){_FIGURE}  # "$20", "USD 20"
        | (?<![\w.,\#])(?=\.?\d){_FIGURE}(?:\ ?{_SCALE})?\ ?      # "20 dollars", "20$"
          (?:{_CODE}(?!\ ?\$?\d)\b|(?!{_CODE}\b){_CURRENCY}\b|(?:us)?[$€£¥₹](?!\ ?[-−–]?\.?\d))
    )
    (?:
        [\w%]++ | [/\u200b-\u200f-]\w++                           # "$5k", "$5/month"
        | \ \(?(?:{_SCALE}|{_CURRENCY}|{_COUNTRY}|{_RATE})\b
        | {_JOINER}{_DIGITS} | \ \d{{2,3}}\b                      # "$20 to 30", "5 dollars 50"
    )*+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def as_dollars(written: str) -> Decimal | None:
    """The value of text that is one sum and no more, such as "45.5", "$1,299" or "25 USD".

    None for anything else, such as another currency or a fraction of a cent. Zero is read as zero.
    """
    match = _PLAIN_SUM.fullmatch(" ".join(written.split()))
    if not match:
        return None
    cents = match["cents"] or ""
    return Decimal(match["whole"].replace(",", "") + cents.replace(",", "."))


def sums_in(text: str) -> list[str]:
    """Each sum of money in prose, as it is written there. A figure with no currency is no sum."""
    return _ANY_SUM.findall(" ".join(text.split()))


def dollars_in(text: str) -> Decimal | None:
    """The one sum that prose names, if that is a plain number of dollars above zero."""
    values = {as_dollars(written) for written in sums_in(text)}
    if len(values) != 1:
        return None
    return values.pop() or None
