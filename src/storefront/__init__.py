"""The business behind the examples: customers, orders, topics and refunds. It knows no ADK."""
