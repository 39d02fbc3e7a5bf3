# Ray's nodes and the MLflow server, in one image. It has never been built: see docs/cluster.md.
#   docker build -f infra/Dockerfile -t replykit .
# For GPUs, add --build-arg TORCH_INDEX=https://pypi.org/simple
FROM python:3.14-slim
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu

# KubeRay's probes call wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir --index-url "$TORCH_INDEX" torch==2.16.0

WORKDIR /opt/replykit
COPY pyproject.toml README.md ./
COPY platform platform
COPY jobs jobs
COPY tuning tuning
COPY serve serve
RUN pip install --no-cache-dir ".[cluster]"

RUN useradd --create-home --uid 1000 replykit && install -d -m 700 -o replykit /var/lib/replykit
USER 1000
# Only this file's presence stops Ray from asking cloud metadata addresses who the provider is.
RUN echo '{}' > ~/ray_bootstrap_config.yaml
ENV REPLYKIT_WORKSPACE=/var/lib/replykit \
    RAY_AUTH_MODE=token \
    RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=replykit_serve.guard.proxy_middleware \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    HF_HUB_DISABLE_TELEMETRY=1
CMD ["replykit", "--help"]
