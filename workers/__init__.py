"""The Celery app, and the processes of the engine."""
