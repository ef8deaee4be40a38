"""The graph that http_service.py serves."""
