"""What must hold for each sample, on any competent model.

Each line here is written to the screen by code: a route, a tool's call, a question about a sum.
None is a model's wording. Runs of spaces and line ends count as one space.
"""

from typing import NamedTuple


class Expect(NamedTuple):
    sample: str  # words that only this sample of its script has. "" is for every sample
    shows: list[str]
    never: tuple[str, ...] = ()


# A script that calls no model needs no entry: it must only end well.
EXPECTED = {
    "hello": [Expect("", ["answer: output=None, message="], never=("No model here",))],
    "01_sequential": [Expect("", ["summarize_agent"])],
    "02_routing": [
        Expect("parcel", ["shipping_agent"]),
        Expect("refund", ["billing_agent"]),
        Expect("charger", ["general_agent"]),
    ],
    "04_full_pipeline": [
        Expect("billed twice", ["billing_agent"]),
        Expect("parcel", ["general_agent"]),
        Expect("laptop charge", ["classifier_agent", "route_by_label"]),  # it may mean either
        Expect("crashes", ["classifier_agent", "tech_agent"]),
    ],
    "06_loop": [Expect("", ["route approved", "finalize message"])],
    "08_dynamic": [
        Expect("crashing", ["ask_customer #2 paused", "output solved"]),
        Expect("printer", ["ask_customer #3 paused", "output escalated"]),
    ],
    "09_complete_system": [
        Expect("my package", ["route shipping"], never=("paused", "A colleague will take")),
        Expect("$25", ["paused Refund $25.00 on order 8117", "We have refunded $25.00"]),
        Expect("$150", ["ask_manager paused Refund $150.00 on order 8492", "refunded $150.00"]),
        Expect("crashes", ["route tech", "ask_if_solved paused"]),
        Expect("battery", ["A colleague will take this over"], never=("paused",)),
    ],
    "agent_tools": [
        Expect("I ordered", ["call list_orders("], never=("paused",)),
        Expect("Where is", ["call track_parcel("], never=("paused",)),
        Expect("order 8493", ["paused Cancel order 8493?", "Cancelled orders: 8493."]),
        Expect("and 8494", ["paused Cancel order 8493?", "paused Cancel order 8494?"]),
    ],
    "conversation": [
        Expect("kettle", ["Order the red kettle for $30?", "The red kettle is ordered."]),
        Expect("My name", ["state user:name=Ana"]),
        Expect("Hello again", ["customer_name=Ana", "route talk"]),
    ],
    "http_service": [Expect("", ["Your visit is booked."])],
    "map_items": [
        Expect("crashes", ["shipping, 1 complaint", "tech, 1 complaint"]),
        Expect("Quick", ["No complaints."]),
    ],
    "observe": [Expect("", ["call list_orders(", "failed=False"])],
    "remote_agents": [
        Expect("stopped working", ["warranty=covered"]),
        Expect("dropped", ["warranty="], never=("warranty=covered",)),  # or it needs inspection
    ],
    "build_log_router": [
        Expect("broken.log", ["guide/set-up.md -> guide/setup.md", "a person: index.md: pricing"]),
    ],
    "lab_intake": [
        Expect("I am Jane Doe", ["route found", "Lipid panel"]),
        Expect("blood work", ["route found", "Urinalysis"]),
        Expect("John Doe", ["route retry"], never=("route found",)),
    ],
}
