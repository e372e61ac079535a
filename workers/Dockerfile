# The image of every Cyberine service in docker-compose.yml. Build it from the repository's root.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/cyberine && /opt/cyberine/bin/pip install --no-cache-dir \
    --constraint /source/constraints.txt /source

FROM python:3.11-slim
COPY --from=build /opt/cyberine /opt/cyberine
RUN useradd --create-home --uid 1000 cyberine
USER cyberine
WORKDIR /home/cyberine
# No browser: Chromium's sandbox cannot start in a container that has dropped its privileges.
ENV PATH=/opt/cyberine/bin:$PATH CYBERINE_BROWSER=off
CMD ["cyberine", "worker"]
