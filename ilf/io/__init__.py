"""A file becomes frames: its format, its header and its tags."""
