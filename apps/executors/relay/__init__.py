"""Carries errands from the web role to a worker of the default queue, through Redis.

Workers with the same DATELOOM_HOME are one host. One host at a time holds the key HOST and takes
all errands, so what one errand leaves in staging is there for the next.
"""
