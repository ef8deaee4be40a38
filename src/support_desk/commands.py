"""What each command does. Each returns its exit status."""

import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from types import ModuleType
from uuid import uuid4

import sqlalchemy as sa

from storefront.money import dollars
from storefront.sample import CUSTOMERS, ORDERS
from storefront.tables import ledger
from support_desk import database, importing
from support_desk.batch import Batch
from support_desk.customers import Customers
from support_desk.sheets import write_sheet
from support_desk.tickets import GUEST, OPEN, UNFINISHED, NewTicket, Ticket, Tickets
from support_desk.views import as_dict, order_facts, print_json, print_ticket, say, summary
from tutorial_kit.running import run
from tutorial_kit.text import UserError, count, printable


def execute(args: Namespace) -> int:
    may_create = args.command in ("import", "submit", "batch", "worker")
    try:
        tickets = Tickets(database.connect(args.db, may_create))
        try:
            status: int = globals()[f"do_{args.command}"](tickets, args)
        finally:
            tickets.engine.dispose()
    except sa.exc.DBAPIError as error:  # its own text would list the query and its values
        raise UserError(f"Database error: {printable(str(error.orig), 200)}") from error
    return status


def do_import(tickets: Tickets, args: Namespace) -> int:
    if args.sample == bool(args.customers or args.orders):
        raise UserError("Give --customers FILE and --orders FILE, or --sample.")
    if args.sample:
        if Customers(tickets.engine).by_id.keys() - {customer["id"] for customer in CUSTOMERS}:
            raise UserError("This desk has a shop of its own. Give the sample another with --db.")
        people, orders = ({f"sample {r['id']}": r for r in rows} for rows in (CUSTOMERS, ORDERS))
    else:
        people = importing.read_customers(args.customers) if args.customers else {}
        orders = importing.read_orders(args.orders) if args.orders else {}
    importing.load(tickets.engine, people, orders)
    if args.json:
        print_json({"customers": len(people), "orders": len(orders)})
    else:
        print(f"Loaded {count(len(people), 'customer')} and {count(len(orders), 'order')}.")
    return 0


def do_submit(tickets: Tickets, args: Namespace) -> int:
    id_ = uuid4().hex[:12] if args.id is None else args.id
    new = NewTicket(id_, args.customer, args.text).checked()
    customers = Customers(tickets.engine)
    new = customers.identify(new)
    ticket = tickets.accept([new])[new.id]
    customers.check_same(new, ticket)
    print(f"Stored as ticket {ticket.id}.", file=sys.stderr if args.json else None, flush=True)
    _mention_strangers(customers, [ticket])
    return _one(tickets, ticket, args)


def do_approve(tickets: Tickets, args: Namespace) -> int:
    status = _one(tickets, tickets.decide(args.id, True, args.by, args.note, args.question), args)
    if not status and not tickets.get(args.id).refunded:
        raise UserError("Nothing was paid, because the order changed after the question was asked.")
    return status


def do_reject(tickets: Tickets, args: Namespace) -> int:
    return _one(tickets, tickets.decide(args.id, False, args.by, args.note, args.question), args)


def do_reply(tickets: Tickets, args: Namespace) -> int:
    return _one(tickets, tickets.reply(args.id, args.text, args.flag), args)


def do_close(tickets: Tickets, args: Namespace) -> int:
    return _one(tickets, tickets.close(args.id, args.by, args.note), args)


def do_batch(tickets: Tickets, args: Namespace) -> int:
    batch = Batch(args.file, dict(args.column), Customers(tickets.engine))
    out, inputs = args.out, filter(os.path.exists, [args.file, args.db])
    if out and out.exists() and any(map(out.samefile, inputs)):
        raise UserError("--out would overwrite the input or the database.")
    say(f"{args.file}: {batch.columns_taken()}.")
    with database.exclusive(tickets.engine):  # two at once would pay the model twice
        results = batch.accept(tickets)
        bad = [row for row in batch.sheet.rows if row.fault]
        for row in bad:
            say(f"{args.file} line {row.line}: {row.fault}")
        _mention_strangers(batch.customers, results.values())
        todo = [ticket for ticket in results.values() if ticket.status in UNFINISHED]
        results |= {t.id: t for t in _finish(tickets, todo, args)}
    if out:
        write_sheet(out, batch.table(results), batch.sheet.separator)
    status = _many(results.values(), args)
    if bad:
        say(f"Left out: {count(len(bad), 'bad row')}.")
    return 1 if bad else status


def do_resume(tickets: Tickets, args: Namespace) -> int:
    with database.exclusive(tickets.engine):
        todo = tickets.with_status(UNFINISHED)
        return _many(_finish(tickets, todo, args), args)


def do_pending(tickets: Tickets, args: Namespace) -> int:
    if args.status == "needs_person":
        waiting = [ticket for ticket in tickets.with_status(OPEN) if ticket.needs_person]
    else:
        waiting = tickets.with_status([args.status] if args.status else OPEN)
    facts = order_facts(tickets.engine)
    if args.json:
        print_json([as_dict(ticket) | facts.get(ticket.id, {}) for ticket in waiting])
        return 0
    for ticket in waiting:
        print_ticket(ticket, facts.get(ticket.id))
        print()
    print(f"{count(len(waiting), 'ticket')} waiting.")
    return 0


def do_show(tickets: Tickets, args: Namespace) -> int:
    ticket = tickets.get(args.id)
    if args.json:
        history = [{"who": who, "kind": kind, "text": text} for who, kind, text in ticket.history]
        print_json(as_dict(ticket) | {"history": history})
    else:
        print_ticket(ticket, with_history=True)
    return 0


def do_refunds(tickets: Tickets, args: Namespace) -> int:
    names = [ledger.c.key.label("ticket"), ledger.c.order_id.label("order")]
    query = sa.select(*names, *ledger.c["amount", "customer", "automatic"])
    with tickets.engine.connect() as db:
        rows = db.execute(query.order_by(ledger.c.number)).all()
    if args.json:
        print_json([row._asdict() for row in rows])
        return 0
    for row in rows:
        how = "no manager" if row.automatic else "approved"
        what = printable(f"ticket {row.ticket}, order {row.order}, {how}")
        print(f"{dollars(row.amount):>12}  {what}")
    total = sum((row.amount for row in rows), Decimal(0))
    print(f"{dollars(total):>12}  in {count(len(rows), 'refund')}")
    return 0


def do_worker(tickets: Tickets, args: Namespace) -> int:
    if not args.temporal:
        raise UserError("A worker needs --temporal HOST:PORT or TEMPORAL_ADDRESS.")
    run(_temporal().work(tickets, args.temporal, args.concurrency, args.rate))
    return 0


def _finish(tickets: Tickets, todo: Sequence[Ticket], args: Namespace) -> list[Ticket]:
    """Run each ticket until it stops: here, or on Temporal's workers."""
    if not todo:
        return []
    if args.temporal:
        run(_temporal().advance_all(tickets, todo, args.temporal))
    else:
        from support_desk.local import advance_all

        advance_all(tickets, todo, vars(args).get("concurrency", 1), vars(args).get("processes"))
    return tickets.get_all([ticket.id for ticket in todo])


def _temporal() -> ModuleType:
    try:
        from support_desk import temporal
    except ImportError:
        raise UserError('Temporal needs an extra: pip install -e ".[temporal]"') from None
    return temporal


def _mention_strangers(customers: Customers, new: Collection[Ticket]) -> None:
    if strangers := {ticket.customer for ticket in new} - {GUEST} - customers.by_id.keys():
        unknown = count(len(strangers), "unknown customer")
        say(f"Served as guests: {unknown}, such as {min(strangers)}.")


def _one(tickets: Tickets, ticket: Ticket, args: Namespace) -> int:
    if ticket.status in UNFINISHED:
        (ticket,) = _finish(tickets, [ticket], args)
    if args.json:
        print_json(as_dict(ticket))
    else:
        print_ticket(replace(ticket, error=None))  # which goes to standard error, below
    return _unfinished([ticket])


def _many(results: Collection[Ticket], args: Namespace) -> int:
    if args.json:
        print_json([as_dict(ticket) for ticket in results])
    (say if args.json else print)(summary(results))
    return _unfinished(results)


def _unfinished(results: Collection[Ticket]) -> int:
    left = [ticket for ticket in results if ticket.status in UNFINISHED]
    for error, number in Counter(t.error for t in left if t.error).most_common(3):
        say(f"{count(number, 'ticket')}: {error}")
    if left:
        say(f"Unfinished: {count(len(left), 'ticket')}. Go on with: support-desk resume")
    return int(bool(left))
