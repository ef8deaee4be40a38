"""Documentation builds: what their logs say, and which links would work. It knows no ADK."""
