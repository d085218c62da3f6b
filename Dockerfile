ARG BASE_IMAGE=python:3.13-slim
FROM ${BASE_IMAGE}

# Debian's git brings Perl along, which mustkeep's git commands do not use.
RUN apt-get update -q \
    && apt-get install -q -y --no-install-recommends git \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/* /usr/share/doc /usr/share/man \
        /usr/share/locale /usr/share/perl /usr/lib/*/perl /usr/lib/*/libperl*

COPY requirements.lock /app/
RUN python -m pip install --no-cache-dir --disable-pip-version-check --only-binary :all: \
    --no-deps --requirement /app/requirements.lock

# Python finds the package beside the entrypoint, so there is nothing to build.
COPY entrypoint.py /app/
COPY grader /app/grader
RUN python -m compileall -q /app

# The exec form, because a shell drops variables such as INPUT_API-KEY. -E and -s keep the job's
# PYTHONPATH and home folder from supplying code.
ENTRYPOINT ["python", "-E", "-s", "/app/entrypoint.py"]
