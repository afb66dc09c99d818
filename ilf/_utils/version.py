"""The version, where the folders below the top can read it."""

VERSION = "0.3.0"
