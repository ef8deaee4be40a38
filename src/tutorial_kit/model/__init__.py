"""The models that agents talk to: the chosen one, its quota, and a scripted one for tests."""
