"""How the parts that are no longer trained predict. Only files of earlier releases hold them.

Their constants are part of those files' meaning, and never change.
"""
