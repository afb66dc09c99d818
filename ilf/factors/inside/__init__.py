"""A description of the factors' inside: direct links, subgroups, plain causes and sizes."""

from ilf.factors.inside.measuring import Inside, direct_links, look_inside

__all__ = ["Inside", "direct_links", "look_inside"]
