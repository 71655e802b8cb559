"""This folder, and nothing else of ours, is on a Python task's path."""
