"""The Python API, of which every surface is a thin client."""
