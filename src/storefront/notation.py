"""Sums in the notations of other countries, or in English words, rewritten as plain figures."""

import re
import unicodedata

_DOLLARS = re.compile(r"(?<=\d) ?(?:米?ドル|美元|美金|달러|دولار|डॉलर|(?:доллар|долар|dol+ar)\w*+)")
_GROUPED = re.compile(  # "1 299,00", "1.200" and "1'200"
    r"(?<![\w.,'])([1-9]\d{0,2}(?:[ .']\d{3}(?!\d)){1,3}+)(?:[.,](\d\d)(?!\d))?+(?![.,]\d)"
)
_SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{
        word: n for n, word in enumerate(f"{_SMALL} sixteen seventeen eighteen nineteen".split(), 1)
    },
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
}
_WORD = f"(?:{'|'.join(_VALUES)}|hundred|thousand|million|and|a)"
_SPELT_OUT = re.compile(
    rf"\b(?:{_WORD}[ -]){{1,12}}(?=dollars?\b|bucks\b)(?!dollars and \S+ cents)"
)


def plain(text: str) -> str:
    """In lower case, with "1 299,00 $" as "1299.00 $" and "30ドル" as "30 dollars"."""
    text = unicodedata.normalize("NFKC", text.replace("。", ". ")).lower().replace("’", "'")
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    text = _GROUPED.sub(_ungrouped, _DOLLARS.sub(" dollars ", text))
    text = re.sub(r"(?<=[\u3000-\u9fff])(?=[\d$])", " ", text)  # these scripts leave no spaces
    return _SPELT_OUT.sub(_in_figures, text)


def _ungrouped(found: re.Match[str]) -> str:
    """Only beside a currency, since "501 502" may be two orders."""
    before = found.string[max(0, found.start() - 4) : found.start()].rstrip()
    after = found.string[found.end() : found.end() + 4].lstrip()
    if " " in found[0] and not found[2] and not after.startswith(("$", "us", "dol", "dól")):
        return found[0].replace(" ", "") if before.endswith(("$", "usd")) else found[0]
    return re.sub(r"\D", "", found[1]) + (f".{found[2]}" if found[2] else "")


def _in_figures(found: re.Match[str]) -> str:
    """Words that make no one number, such as "five fifty", stay as they are."""
    words = [word for word in found[0].replace("-", " ").split() if word not in ("and", "a")]
    thousands = rest = 0
    for word in words:
        value = _VALUES.get(word, 0)
        if word == "thousand" and not thousands:
            thousands, rest = 1000 * (rest or 1), 0
        elif word == "hundred" and rest < 100:
            rest = 100 * (rest or 1)
        elif value and (rest % 100 == 0 or (value < 10 and rest % 100 in range(20, 100, 10))):
            rest += value
        else:
            return found[0]
    return f"{thousands + rest} " if words else found[0]
