"""Whether a name and a phone number, as a person gave them, are the ones on record."""

import re
import unicodedata

TITLES = {"mr", "mrs", "ms", "miss", "mx", "dr", "doctor", "prof"}


def is_name(given: str, patient: str) -> bool:
    """Families share phones, so "Mary Jane Doe" and "Jane Doe-Smith" are not Jane Doe."""
    words, known = _name_words(given), _name_words(patient)
    first = re.escape(known[0])
    last = re.escape(known[-1]).replace("'", "[' ]?")  # O'Neil, O Neil or ONeil
    middle = r"( \w)?( \S+)?( \w)?"  # initials and one middle name do no harm
    pattern = f"{first}{middle} {last}|{last} {first}"
    return words == known or bool(re.fullmatch(pattern, " ".join(words)))


def _name_words(name: str) -> list[str]:
    """The same for "O’NEIL, Dr. José" and "Jose O'Neil". A hyphenated name is one word."""
    surname, _, rest = re.sub("[’‘´`]", "'", name.casefold()).partition(",")
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", f"{rest} {surname}"))
    words = re.findall(r"[\w']+(?: ?[-\u2010-\u2015] ?[\w']+)*", plain)
    return [word for word in words if word not in TITLES]


def digits(phone: str) -> str:
    """The number without its punctuation, and without a leading +1 or 001."""
    return re.sub(r"^(?:00)?1(?=.{7}$|.{10}$)", "", re.sub(r"\D", "", phone))
