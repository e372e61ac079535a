"""The Celery app. Recovery is the sweeper's work, so the broker is set never to redeliver."""

from urllib.parse import urlsplit

from celery import Celery

TASKS = ("research", "tools", "coding", "schedules", "ask", "check")


def broker_url(redis_url: str) -> str:
    """The URL as Celery spells it. TLS certificates are verified unless it says otherwise."""
    if redis_url.startswith("unix://"):
        return "redis+socket" + redis_url.removeprefix("unix").replace("?db=", "?virtual_host=")
    if redis_url.startswith("rediss://") and "ssl_cert_reqs" not in redis_url:
        return f"{redis_url}{'&' if urlsplit(redis_url).query else '?'}ssl_cert_reqs=required"
    return redis_url


def create_app(redis_url: str) -> Celery:
    app = Celery("cyberine", include=[f"cyberine.tasks.{module}" for module in TASKS])
    app.set_default()
    app.conf.update(
        broker_url=broker_url(redis_url),
        result_backend=broker_url(redis_url),
        # Restoring unacknowledged messages crashes a busy worker when Redis dies under it.
        broker_transport_options={
            "ack_emulation": False,
            "socket_timeout": 5,
            "socket_connect_timeout": 2,
            "socket_keepalive": True,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Late acknowledgement with a multiplier of 1 takes one message for each free thread.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        # Results live in the run's memos. The backend only counts the members of chords.
        task_ignore_result=True,
        result_expires=3600,
        redis_socket_timeout=5,
        redis_socket_connect_timeout=2,
        worker_redirect_stdouts=False,
    )
    return app
