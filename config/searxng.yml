# SearXNG for the workers alone. Its secret key comes from SEARXNG_SECRET.
use_default_settings: true

server:
  # The limiter would allow four API calls an hour.
  limiter: false

search:
  formats: [html, json]
