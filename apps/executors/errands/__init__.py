"""What pages and Python tasks may ask of a data source, one module for each errand.

A module's `run(call)` yields dicts and bytes. It runs in the source's gateway, without Django, and
refuses by raising Failure. apps.executors.asking is the way in.
"""
