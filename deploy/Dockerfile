# From the repository's root: docker build -f deploy/Dockerfile -t rpd .
FROM python:3.15-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY presets presets
COPY rpd rpd
RUN python -m venv /opt/rpd && /opt/rpd/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres]"

FROM python:3.15-slim
RUN useradd --uid 10001 --create-home rpd && install -d -o rpd -m 700 /data
COPY --from=build /opt/rpd /opt/rpd
ENV PATH=/opt/rpd/bin:$PATH RPD_HOME=/data RPD_HOST=0.0.0.0 RPD_PORT=8417 RPD_LOG_FORMAT=json
USER 10001
VOLUME /data
EXPOSE 8417
HEALTHCHECK --start-period=10s \
    CMD no_proxy=127.0.0.1 python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$RPD_PORT/healthz')"
ENTRYPOINT ["rpd"]
CMD ["serve"]
