"""The fictional patients behind the lab intake recipe, and how one is recognised. Knows no ADK."""
