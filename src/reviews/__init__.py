"""The records, rules and paperwork behind the refund review recipe. Knows no ADK."""
