"""From a model's reading of a billing ticket to a payment. Code writes every sentence here."""

from typing import Literal, Self

from pydantic import BaseModel

from storefront import policy
from storefront.conversation import FOR_A_COLLEAGUE, WITHDRAWN, Brief, Outcome, Question, hand_over
from storefront.evidence import all_is_asked, order_given, orders_named, sum_given
from storefront.money import UnclearAmount, checked, dollars
from storefront.records import Order, Refund
from storefront.replies import Claim
from storefront.shop import RefundRefused, Shop

POLICY = (
    f"We refund up to {dollars(policy.AUTO_LIMIT)} on a paid order as soon as you confirm the sum. "
    "A manager reviews larger and later requests. To ask, tell us the order and the amount."
)
_WHICH = "Which order is this about?"
_HOW_MUCH = "How much should we refund?"
_NOT_FOUND = "we cannot find the order on your account"  # a stranger's, or one that does not exist

Answer = Literal["yes", "rejected", "declined", "unclear", "withdrawn"]


class Proposal(BaseModel):
    """An exact sum on a named order, which waits for one person's yes."""

    key: str
    customer: str
    ticket: str
    refund: Refund
    order: Order  # as it is when the person is asked
    doubts: list[str]  # with any, that person is a manager; with none, the customer
    needs_person: bool = False  # for something else that the customer wrote
    answer: Answer | None = None

    def answered(self, answer: Answer, with_words: bool = False) -> Self:
        needs_person = self.needs_person or with_words
        return self.model_copy(update={"answer": answer, "needs_person": needs_person})

    def question(self) -> Question:
        order, amount = self.order, self.refund.amount
        text = f"Refund {dollars(amount)} on order {order.id} ({order.item})?"
        if self.needs_person:
            text += f" {FOR_A_COLLEAGUE}"
        if self.doubts:
            text = (
                f"Refund {dollars(amount)} on order {order.id}? ({order.item}, {order.status}, "
                f"{dollars(order.left)} left; {'; '.join(self.doubts)})"
            )
        return Question(
            kind="approval" if self.doubts else "confirmation",
            text=text,
            order_id=order.id,
            amount=amount,
            needs_person=self.needs_person,
        )


def handle(
    shop: Shop, key: str, customer: str, brief: Brief, claim: Claim
) -> Proposal | Question | Outcome:
    """Propose a refund, ask for what is missing, answer from the ledger, or hand over."""
    if claim.kind != "refund":
        return _answer(shop, customer, claim).with_person(claim.needs_person)
    orders = shop.orders(customer, " ".join(brief.messages))
    if not orders:
        return hand_over(_NOT_FOUND)
    order, amount = order_given(claim, brief, orders), sum_given(claim, brief, orders)
    if order and not order.left:
        return _too_little_left(order)
    if order and all_is_asked(brief, order):  # so any other sum in the ticket is not the one
        agreed = claim.wants_all or claim.amount == float(order.left)
        amount = order.left if agreed else None
    if not order or not amount:
        if claim.needs_person:  # who must not wait for the customer's answer
            return hand_over()
        if order:
            return _ask_how_much(brief, order)
        return _ask_which(brief, orders, and_how_much=not (amount or claim.wants_all))
    try:
        refund = Refund(order_id=order.id, amount=checked(amount))
    except UnclearAmount:
        return hand_over("it is not clear what sum we can refund")
    asked = Proposal(
        key=key,
        customer=customer,
        ticket="\n".join(brief.messages),
        refund=refund,
        order=order,
        doubts=[],
        needs_person=claim.needs_person,
    )
    return _assessed(shop, asked, urgent=claim.urgent)


def pay(shop: Shop, proposal: Proposal) -> Proposal | Outcome:
    """Pay after a yes. If the order has changed since the question, propose it to a manager."""
    key, customer, refund = proposal.key, proposal.customer, proposal.refund
    try:
        paid = shop.pay(key, customer, refund, automatic=not proposal.doubts, seen=proposal.order)
    except RefundRefused:
        again = {"doubts": ["the order changed after the last question"], "answer": None}
        return _assessed(shop, proposal.model_copy(update=again))
    outcome = Outcome(reply=f"We have {paid.summary()}.", refunded=paid.amount)
    return outcome.with_person(proposal.needs_person)


def drop(shop: Shop, proposal: Proposal) -> Outcome:
    """End a proposal that got no yes."""
    what = f"{dollars(proposal.refund.amount)} on order {proposal.order.id}"
    replies = {
        "rejected": f"A manager rejected the refund of {what}.",
        "declined": f"As you asked, we have not refunded {what}.",
        "withdrawn": f"{WITHDRAWN.reply} We have not refunded {what}.",
    }
    if proposal.answer not in replies:  # so the request still waits, for that person
        return hand_over("your answer needs reading. Nothing has been refunded")
    shop.settle(proposal.key, proposal.answer)
    return Outcome(reply=replies[proposal.answer]).with_person(proposal.needs_person)


def _assessed(shop: Shop, proposal: Proposal, urgent: bool = False) -> Proposal | Outcome:
    """Record that the request waits, and add the policy's doubts about the order as it is now."""
    order, others = shop.add_request(proposal.key, proposal.customer, proposal.refund)
    found = policy.assess(proposal.refund.amount, order, others, urgent=urgent)
    if not found.payable:
        return _too_little_left(order)
    return proposal.model_copy(update={"order": order, "doubts": proposal.doubts + found.doubts})


def _too_little_left(order: Order) -> Outcome:
    return hand_over(f"order {order.id} has only {dollars(order.left)} left to refund")


def _ask_which(brief: Brief, orders: list[Order], *, and_how_much: bool) -> Question:
    listed = ", ".join(f"{o.id} ({o.item})" for o in orders)
    text = f"{_WHICH} Please give its number. We have {listed}."
    if _was_asked(_WHICH, brief):
        text = f"We could not match that to one order. Please send just one number: {listed}."
    if and_how_much:
        text += f" {_HOW_MUCH} Please give the sum in US dollars."
    return Question(kind="clarification", text=text)


def _ask_how_much(brief: Brief, order: Order) -> Question:
    """It suggests no answer, and says what "all" would come to."""
    text = f"{_HOW_MUCH} Please give the sum in US dollars."
    if _was_asked(_HOW_MUCH, brief):
        text = "We could not tell the exact sum from that. Please write it in figures, with a $."
    whole = f"The whole of order {order.id} ({order.item}) would be {dollars(order.left)}."
    return Question(kind="clarification", text=f"{text} {whole}")


def _was_asked(question: str, brief: Brief) -> bool:
    return any(exchange.question.startswith(question) for exchange in brief.answers)


def _answer(shop: Shop, customer: str, claim: Claim) -> Outcome:
    if claim.kind == "policy":
        return Outcome(reply=POLICY)
    if claim.kind not in ("order_cost", "refund_status"):
        return hand_over()
    orders = shop.orders(customer, claim.order or "")
    if claim.order:
        orders = orders_named(claim.order, orders)
    if not orders:
        return hand_over(_NOT_FOUND)
    if claim.kind == "order_cost":
        return _listed([f"Order {o.id} ({o.item}) cost {dollars(o.total)}." for o in orders])
    return _status(shop, customer, orders)


def _status(shop: Shop, customer: str, orders: list[Order]) -> Outcome:
    lines = []
    for order in orders:
        if order.refunded:
            lines.append(f"We have refunded {dollars(order.refunded)} in all on order {order.id}.")
        lines += [
            f"Your request for {dollars(r.amount)} on order {order.id} is {r.status}."
            for r in shop.requests(customer, order.id)
            if r.status in ("waiting", "rejected")
        ]
    return _listed(lines) if lines else hand_over("we have no refund on record for you")


def _listed(sentences: list[str]) -> Outcome:
    """Markdown joins plain lines, but keeps a list's."""
    return Outcome(reply="\n".join(f"- {s}" for s in sentences) if sentences[1:] else sentences[0])
