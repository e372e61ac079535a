"""Thin Celery tasks, and the canvases that compose them."""
