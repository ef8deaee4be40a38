"""Rules for the agents of map_items."""

from collections.abc import Callable

from ..model.exchange import Sent
from .tickets import label, strings_in

_TOPICS = ["billing", "shipping", "tech", "other"]


def _label_each(sent: Sent) -> object:
    labels = [{"id": item["id"], "topic": label(item["text"], _TOPICS)} for item in sent.input]
    return {"labels": labels}


def _digest(sent: Sent) -> str:
    texts = list(strings_in(sent.input))
    more = f"; and {len(texts) - 3:,} more" if len(texts) > 3 else ""
    return f"Customers wrote: {'; '.join(texts[:3])}{more}"


RULES: dict[str, Callable[[Sent], object]] = {"batch_labeller": _label_each, "digester": _digest}
