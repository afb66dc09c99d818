"""A description of the factors' inside: direct links, subgroups, plain causes and sizes."""

from ilf.factors.inside.measuring import Inside, look_inside

__all__ = ["Inside", "look_inside"]
