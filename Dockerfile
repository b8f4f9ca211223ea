FROM python:3.11-slim-bookworm

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# The libraries come first, so that a change of evopool alone does not install them again.
COPY pyproject.toml constraints.txt /src/
RUN python -c "import tomllib; print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    | pip install --quiet --root-user-action ignore --constraint /src/constraints.txt --requirement /dev/stdin

COPY README.md LICENSE /src/
COPY shared /src/shared
COPY worker /src/worker
COPY services /src/services
COPY client /src/client
RUN pip install --quiet --root-user-action ignore --constraint /src/constraints.txt /src

# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --create-home --uid 10001 evopool && install -d -o evopool -m 700 /secrets
USER 10001
WORKDIR /home/evopool

# Workers on this kind of processor then start at once; on another kind they compile again.
RUN python -c "from evopool_core.regression.evolution.evolver import compile_search; compile_search()"

CMD ["evopool", "--help"]
